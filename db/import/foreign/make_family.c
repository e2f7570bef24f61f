/* Derives a family with nothing to run from the shapes and configurations of another tuner's results. */
#include <math.h>
#include <string.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "db/import/derived_revision.h"
#include "db/import/foreign/results.h"
#include "kernels/expr/value_json.h"

/* By name, an object whose keys tell the distinct values apart, and whose members are those values. */
static bool gather(json_t *sets, const char *name, json_t *node, error *err) {
    text key = {0};
    text_append_json(&key, node);
    if (!json_object_get(sets, name)) {
        json_object_set_new(sets, name, json_object());
    }
    bool ok = text_check(&key, err) &&
              (json_object_set(json_object_get(sets, name), key.data, node) == 0 || error_out_of_memory(err));
    text_free(&key);
    return ok;
}

static bool gather_members(json_t *sets, json_t *object, const json_t *first, const char *what, error *err) {
    bool ok = true;
    bool same = json_object_size(object) == json_object_size(first);
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach(object, name, node) {
        same = same && json_object_get(first, name);
        ok = ok && gather(sets, name, node, err);
    }
    return ok && (same || error_set(err, ERROR_INVALID, "the results of one kernel must all have the same %s", what));
}

static bool gather_declared(json_t *sets, const json_t *declared, json_t *config, error *err) {
    bool ok = true;
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach(config, name, node) {
        const json_t *values = json_object_get(declared, name);
        for (size_t i = 0; ok && i < json_array_size(values); i++) {
            ok = gather(sets, name, json_array_get(values, i), err);
        }
    }
    return ok;
}

static bool mixes_kinds(json_t *set) {
    bool numbers = false;
    bool truths = false;
    bool strings = false;
    const char *key = NULL;
    json_t *node = NULL;
    json_object_foreach(set, key, node) {
        numbers |= json_is_number(node);
        truths |= json_is_boolean(node);
        strings |= json_is_string(node);
    }
    return numbers + truths + strings > 1;
}

/* A new reference. What is not a single value is left as it is, to be refused by name. */
static json_t *as_string(json_t *node) {
    value given;
    if (!value_from_json(node, &given)) {
        return json_incref(node);
    }
    text spelt = {0};
    value_format(given, &spelt);
    json_t *result = json_string(spelt.data);
    text_free(&spelt);
    return result;
}

/* A parameter's values are all of one kind, so those of a list such as ["auto", 1, true] become strings. */
static bool list_values(foreign_results *results, const char *family_name, const char *name, json_t *set, json_t *list,
                        error *err) {
    bool is_mixed = mixes_kinds(set);
    json_t *values = json_array();
    const char *key = NULL;
    json_t *node = NULL;
    json_object_foreach(set, key, node) {
        json_array_append_new(values, is_mixed ? as_string(node) : json_incref(node));
    }

    bool ok = derived_values_add(list, values, err);
    for (size_t i = 0; ok && is_mixed && i < results->items.count; i++) {
        json_t *config = results->items.items[i].config;
        ok = !string_equal(results->items.items[i].family, family_name) ||
             json_object_set_new(config, name, as_string(json_object_get(config, name))) == 0 ||
             error_out_of_memory(err);
    }
    return ok;
}

static json_t *make_dimension(const char *name, json_t *set) {
    json_t *choices = json_array();
    const char *key = NULL;
    json_t *node = NULL;
    json_object_foreach(set, key, node) {
        if (json_is_string(node)) {
            json_array_append(choices, node);
        }
    }

    json_t *dimension = json_array_size(choices) > 0 ? json_pack("{sO}", "choices", choices)
                        : string_equal(name, "y") || string_equal(name, "z")
                            ? json_pack("{si si}", "min", 0, "default", 1)
                            : json_pack("{si}", "min", 0);
    json_decref(choices);
    return dimension;
}

/* The default is the best result: unlike the first of each list, it is known to run. */
static family *assemble(foreign_results *results, const foreign_result *best, json_t *extents, json_t *values,
                        error *err) {
    json_t *manifest =
        results_keep(results,
                     json_pack("{si ss ss s{} s{} sO}", "format", 1, "name", best->family, "description",
                               "Results of another tuner", "shape", "parameters", "default", best->config),
                     err);
    bool ok = manifest != NULL;
    const char *name = NULL;
    json_t *set = NULL;
    json_object_foreach(extents, name, set) {
        ok = ok && (json_object_set_new(json_object_get(manifest, "shape"), name, make_dimension(name, set)) == 0 ||
                    error_out_of_memory(err));
    }

    json_t *parameters = json_object_get(manifest, "parameters");
    json_object_foreach(values, name, set) {
        json_object_set_new(parameters, name, json_array());
        ok = ok && list_values(results, best->family, name, set, json_object_get(parameters, name), err);
    }
    return ok ? derived_revision_load(manifest, err) : NULL;
}

static bool is_whole(const json_t *node) {
    double number = json_number_value(node);
    return json_is_integer(node) || (json_is_real(node) && fabs(number) < 0x1p53 && number == trunc(number));
}

/* Python's division writes 768.0 for an integer. A parameter holds fractions only if one of its values is one. */
static void make_whole_numbers_integers(json_t *set) {
    const char *key = NULL;
    json_t *node = NULL;
    json_object_foreach(set, key, node) {
        if (json_is_real(node) && !is_whole(node)) {
            return;
        }
    }
    json_object_foreach(set, key, node) {
        if (json_is_real(node)) {
            json_object_iter_set_new(set, json_object_key_to_iter(key),
                                     json_integer((json_int_t)json_real_value(node)));
        }
    }
}

family *results_make_family(foreign_results *results, const char *name, error *err) {
    json_t *extents = results_keep(results, json_object(), err);
    json_t *values = results_keep(results, json_object(), err);
    const foreign_result *best = NULL;
    bool ok = extents && values;
    for (size_t i = 0; ok && i < results->items.count; i++) {
        const foreign_result *result = &results->items.items[i];
        if (!string_equal(result->family, name)) {
            continue;
        }
        ok = best || gather_declared(values, results->declared, result->config, err);
        best = best ? best : result;
        ok = ok && gather_members(extents, result->shape, best->shape, "dimensions", err) &&
             gather_members(values, result->config, best->config, "parameters", err);
        best = result_beats(result, best) ? result : best;
    }

    const char *parameter = NULL;
    json_t *set = NULL;
    json_object_foreach(values, parameter, set) {
        make_whole_numbers_integers(set);
    }
    return ok && best ? assemble(results, best, extents, values, err) : NULL;
}
