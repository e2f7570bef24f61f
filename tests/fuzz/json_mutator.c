/*
 * Most changes to the bytes of JSON only break its syntax, which is Jansson's business. So where an input opens with
 * JSON documents, two mutations in three change their trees instead.
 */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/chars.h"
#include "base/json_text.h"
#include "base/rng.h"
#include "tests/fuzz/target.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

typedef struct {
    json_t *parent;
    json_t *node;
    const char *key; /* NULL in a list. */
    size_t index;
} place;
typedef ARRAY(place) place_list;

static void gather(json_t *parent, place_list *places) {
    error err;
    const char *key = NULL;
    size_t index = 0;
    json_t *node = NULL;
    json_object_foreach(parent, key, node) {
        require_ok(array_push(places, ((place){parent, node, key, 0}), &err), err);
        gather(node, places);
    }
    json_array_foreach(parent, index, node) {
        require_ok(array_push(places, ((place){parent, node, NULL, index}), &err), err);
        gather(node, places);
    }
}

/* NULL if the result is no UTF-8. */
static json_t *mutate_string(const char *string) {
    char bytes[512] = "";
    string_copy(bytes, sizeof bytes, string);
    bytes[LLVMFuzzerMutate((uint8_t *)bytes, strlen(bytes), sizeof bytes - 1)] = '\0';
    return json_string(bytes);
}

static json_t *awkward_value(rng *rng) {
    json_t *values =
        json_loads("[null, true, false, 0, -0.0, 1, -1, 2, 0.5, 64, 65536, 2147483648, 1e15, 1e308, 5e-324,"
                   " 9223372036854775807, -9223372036854775808, \"\", \"0\", [], [[]], {}]",
                   0, NULL);
    json_t *chosen = json_incref(json_array_get(values, rng_below(rng, json_array_size(values))));
    json_decref(values);
    return chosen;
}

static void put(place at, json_t *node) {
    if (at.key) {
        json_object_set_new(at.parent, at.key, node);
    } else {
        json_array_set_new(at.parent, at.index, node);
    }
}

/* A copy of `other` becomes a neighbour: under its own key, or that key mutated. */
static void add_beside(place at, place other, bool renamed) {
    json_t *key = renamed || !other.key ? mutate_string(other.key ? other.key : "") : json_string(other.key);
    if (at.key) {
        json_object_set_new(at.parent, json_string_value(key), json_deep_copy(other.node));
    } else {
        json_array_insert_new(at.parent, at.index, json_deep_copy(other.node));
    }
    json_decref(key);
}

static void mutate_tree(const place_list *places, rng *rng) {
    place at = places->items[rng_below(rng, places->count)];
    place other = places->items[rng_below(rng, places->count)];
    switch (rng_below(rng, 8)) {
    case 0:
        (void)(at.key ? json_object_del(at.parent, at.key) : json_array_remove(at.parent, at.index));
        break;
    case 1:
        put(at, json_deep_copy(other.node));
        break;
    case 2:
        put(at, json_string(other.key));
        break;
    case 3:
        put(at, awkward_value(rng));
        break;
    case 4:
        add_beside(at, other, rng_below(rng, 2));
        break;
    case 5:
        add_beside(at, at, true);
        break;
    default:
        put(at, json_is_string(at.node) ? mutate_string(json_string_value(at.node)) : awkward_value(rng));
    }
}

/* Gives the length of what it has read. */
static size_t read_documents(const char *bytes, size_t size, json_t *documents) {
    size_t done = 0;
    json_error_t stop;
    while (json_array_append_new(documents, json_loadb(bytes + done, size - done, JSON_DISABLE_EOF_CHECK, &stop)) ==
           0) {
        done += (size_t)stop.position;
        done += done < size && bytes[done] == '\n';
    }
    return done;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    rng rng = {seed};
    json_t *documents = json_array();
    size_t done = rng_below(&rng, 3) > 0 ? read_documents((const char *)data, size, documents) : 0;

    place_list places = {0};
    text mutated = {0};
    gather(documents, &places);
    if (places.count > 0) {
        mutate_tree(&places, &rng);
    }
    for (size_t i = 0; i < json_array_size(documents); i++) {
        text_append_json(&mutated, json_array_get(documents, i));
        text_append(&mutated, "\n");
    }
    text_append_bytes(&mutated, data + done, size - done);

    if (places.count > 0 && mutated.length <= max_size) {
        size = mutated.length;
        memcpy(data, text_string(&mutated), size);
    } else {
        size = LLVMFuzzerMutate(data, size, max_size);
    }
    text_free(&mutated);
    free(places.items);
    json_decref(documents);
    return size;
}
