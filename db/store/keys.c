#include "db/store/keys.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_text.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Releases the object. */
static void append_sorted(json_t *object, text *key) {
    const char *names[FAMILY_MAX_PARAMETERS];
    size_t count = 0;
    for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member)) {
        names[count++] = json_object_iter_key(member);
    }
    qsort(names, count, sizeof *names, compare_names);

    text_append(key, "{");
    for (size_t i = 0; i < count; i++) {
        text_append(key, i > 0 ? "," : "");
        text_append_json_string(key, names[i]);
        text_append(key, ":");
        text_append_json(key, json_object_get(object, names[i]));
    }
    text_append(key, "}");
    key->failed |= !object;
    json_decref(object);
}

void key_of_shape(const family *family, const shape *shape, text *key) {
    append_sorted(shape_to_json(family, shape), key);
}

void key_of_config(const family *family, const config *config, text *key) {
    append_sorted(config_to_json(family, config), key);
}

bool key_to_shape(const family *family, const char *key, shape *result) {
    error ignored;
    json_t *object = json_loads(key, 0, NULL);
    bool ok = object && shape_from_json(family, object, result, &ignored);
    json_decref(object);
    return ok;
}

bool key_to_config(const family *family, const char *key, config *result) {
    error ignored;
    json_t *object = json_loads(key, 0, NULL);
    bool ok = object && config_from_json(family, object, result, &ignored);
    json_decref(object);
    return ok;
}
