/*
 * Most changes to the bytes of JSON only break its syntax, which is Jansson's business. So where an input opens with
 * JSON documents, two mutations in three change their trees instead, and so does a crossing of two inputs.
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
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size,
                                 uint8_t *result, size_t max_size, unsigned seed);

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

/* Expressions that parse, and then fail or give the wrong kind of value. */
static const char *awkward_term(rng *rng) {
    static const char *const terms[] = {"0",  "-1",      "0.5",   "1e308", "2**62",       "True",       "'a'",
                                        "[]", "[1, -1]", "[[0]]", "1//0",  "range(9999)", "sm_count//0"};
    return terms[rng_below(rng, COUNT_OF(terms))];
}

/* One of the string's words gives way to `word`. NULL if the result is no UTF-8. */
static json_t *replace_word(const char *string, const char *word, rng *rng) {
    size_t start = rng_below(rng, strlen(string) + 1);
    while (start > 0 && string_word_length(string + start - 1) > 0) {
        start--;
    }
    return json_sprintf("%.*s%s%s", (int)start, string, word, string + start + string_word_length(string + start));
}

/* Limits and alignments are one step, or one doubling, from what is valid. */
static json_t *nudge(json_int_t number, rng *rng) {
    uint64_t bits = (uint64_t)number;
    const uint64_t near[] = {bits - 1, bits + 1, 2 * bits, -bits};
    return json_integer((json_int_t)near[rng_below(rng, COUNT_OF(near))]);
}

/* Of the same kind as `node`, where it can be. */
static json_t *vary(const json_t *node, const char *name, rng *rng) {
    if (!json_is_string(node)) {
        return json_is_integer(node) ? nudge(json_integer_value(node), rng) : awkward_value(rng);
    }
    const char *string = json_string_value(node);
    return rng_below(rng, 2) ? mutate_string(string)
                             : replace_word(string, name && rng_below(rng, 2) ? name : awkward_term(rng), rng);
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

static place draw(const place_list *places, rng *rng) {
    return places->items[rng_below(rng, places->count)];
}

static void mutate_tree(const place_list *places, rng *rng) {
    place at = draw(places, rng);
    place other = draw(places, rng);
    switch (rng_below(rng, 10)) {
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
    case 6:
        put(at, json_string(awkward_term(rng)));
        break;
    default:
        put(at, vary(at.node, other.key, rng));
    }
}

/* An input: the JSON documents that it opens with, and the bytes after them. */
typedef struct {
    json_t *documents;
    place_list places;
    const char *rest;
    size_t rest_size;
} input;

static input input_read(const uint8_t *data, size_t size) {
    const char *bytes = (const char *)data;
    input result = {.documents = json_array()};
    size_t done = 0;
    json_error_t stop;
    for (json_t *next; (next = json_loadb(bytes + done, size - done, JSON_DISABLE_EOF_CHECK, &stop));) {
        json_array_append_new(result.documents, next);
        done += (size_t)stop.position;
        done += done < size && bytes[done] == '\n';
    }
    gather(result.documents, &result.places);
    result.rest = bytes + done;
    result.rest_size = size - done;
    return result;
}

/* Gives its size, or 0 if there is no room. */
static size_t input_write(const input *input, uint8_t *result, size_t max_size) {
    text written = {0};
    for (size_t i = 0; i < json_array_size(input->documents); i++) {
        text_append_json(&written, json_array_get(input->documents, i));
        text_append(&written, "\n");
    }
    text_append_bytes(&written, input->rest, input->rest_size);

    size_t size = written.length <= max_size ? written.length : 0;
    memcpy(result, text_string(&written), size);
    text_free(&written);
    return size;
}

static void input_free(input *input) {
    free(input->places.items);
    json_decref(input->documents);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    rng rng = {seed};
    input given = input_read(data, rng_below(&rng, 3) > 0 ? size : 0);
    size_t mutated_size = 0;
    if (given.places.count > 0) {
        mutate_tree(&given.places, &rng);
        mutated_size = input_write(&given, data, max_size);
    }
    input_free(&given);
    return mutated_size > 0 ? mutated_size : LLVMFuzzerMutate(data, size, max_size);
}

/* The first input gets a part of the second, under its own key, beside some part of its own. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size,
                                 uint8_t *result, size_t max_size, unsigned seed) {
    rng rng = {seed};
    input host = input_read(first, first_size);
    input donor = input_read(second, second_size);
    size_t size = 0;
    if (host.places.count > 0 && donor.places.count > 0) {
        add_beside(draw(&host.places, &rng), draw(&donor.places, &rng), false);
        size = input_write(&host, result, max_size);
    }
    input_free(&donor);
    input_free(&host);
    return size;
}
