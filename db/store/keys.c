#include "db/store/keys.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_text.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

typedef struct {
    const char *name;
    value value;
} member;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const member *)a)->name, ((const member *)b)->name);
}

static void append_sorted(member *members, size_t count, text *key) {
    qsort(members, count, sizeof *members, compare_names);
    text_append(key, "{");
    for (size_t i = 0; i < count; i++) {
        text_append(key, i > 0 ? "," : "");
        text_append_json_string(key, members[i].name);
        text_append(key, ":");
        text_take_json(key, value_to_json(members[i].value));
    }
    text_append(key, "}");
}

void key_of_shape(const family *family, const shape *shape, text *key) {
    member members[FAMILY_MAX_DIMENSIONS];
    for (size_t i = 0; i < family->dimension_count; i++) {
        members[i] = (member){family->dimensions[i].name, shape_value(family, shape, i)};
    }
    append_sorted(members, family->dimension_count, key);
}

void key_of_config(const family *family, const config *config, text *key) {
    member members[FAMILY_MAX_PARAMETERS];
    for (size_t i = 0; i < family->parameter_count; i++) {
        members[i] = (member){family->parameters[i].name, config_value(family, config, i)};
    }
    append_sorted(members, family->parameter_count, key);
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

bool config_keys_read(config_keys *keys, const family *family, const char *key, config *result) {
    const config *known = map_get(&keys->configs, key, strlen(key));
    if (known) {
        *result = *known;
        return true;
    }
    TRY(key_to_config(family, key, result));

    error only_slower;
    config *kept = arena_new(&keys->arena, config, 1, &only_slower);
    if (kept) {
        *kept = *result;
        map_put(&keys->configs, key, strlen(key), kept, &only_slower);
    }
    return true;
}

void config_keys_free(config_keys *keys) {
    map_free(&keys->configs);
    arena_free(&keys->arena);
}
