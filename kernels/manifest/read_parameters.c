/* The keys `parameters`, `scalars`, `define`, `constraints` and `prune`. */
#include <stdlib.h>
#include <string.h>

#include "kernels/expr/value_json.h"
#include "kernels/manifest/reader.h"

/* A string value is pasted into source code, where it must stay one name or type. */
static bool is_safe_string(const char *string) {
    const char *at = string;
    while (*at && (string_word_length(at) > 0 || strchr(" :.+-<>,", *at))) {
        at++;
    }
    return *at == '\0' && at > string && at - string <= FAMILY_MAX_NAME;
}

static bool listed_values(const reader *reader, const json_t *node, const char *name, value *list) {
    value *items = arena_new(reader->arena, value, json_array_size(node), reader->err);
    *list = (value){.kind = VALUE_LIST, .count = (uint32_t)json_array_size(node), .items = items};

    bool ok = items != NULL;
    for (size_t i = 0; ok && i < list->count; i++) {
        ok = value_from_json(json_array_get(node, i), &items[i]) ||
             reader_fail(reader, node, "a value of %s must be a number, a truth value or a string", name);
        if (ok && items[i].kind == VALUE_STRING) {
            ok = (items[i].string = arena_string(reader->arena, items[i].string, reader->err)) != NULL;
        }
    }
    return ok;
}

static bool computed_values(const reader *reader, const json_t *node, const char *name, value *list) {
    const expr *formula = reader_parse(reader, node, name, NULL);
    if (!formula) {
        return false;
    }
    bindings none = {0};
    if (!expr_evaluate(formula, &none, reader->arena, list, reader->err)) {
        error_prefix(reader->err, "%s", name);
        return reader_locate(reader, node);
    }
    return list->kind == VALUE_LIST || reader_fail(reader, node, "the values of %s must be a list", name);
}

static int compare_values(const void *a, const void *b) {
    return value_compare(*(const value *)a, *(const value *)b);
}

static bool check_distinct(const reader *reader, const json_t *node, const parameter *parameter) {
    value *sorted = calloc(parameter->value_count, sizeof *sorted);
    if (!sorted) {
        return error_out_of_memory(reader->err);
    }
    memcpy(sorted, parameter->values, parameter->value_count * sizeof *sorted);
    qsort(sorted, parameter->value_count, sizeof *sorted, compare_values);

    bool ok = true;
    for (size_t i = 1; ok && i < parameter->value_count; i++) {
        if (value_equal(sorted[i - 1], sorted[i])) {
            text repeated = {0};
            value_format(sorted[i], &repeated);
            ok = reader_fail(reader, node, "%s lists %s twice", parameter->name, text_string(&repeated));
            text_free(&repeated);
        }
    }
    free(sorted);
    return ok;
}

/* Copies the list into the parameter, with integers among fractions made fractions: [0.5, 1, 2]. */
static bool keep_values(const reader *reader, const json_t *node, value list, parameter *parameter) {
    if (list.count == 0 || list.count > FAMILY_MAX_VALUES) {
        return reader_fail(reader, node, "%s must have 1 to %d values", parameter->name, FAMILY_MAX_VALUES);
    }
    value *values = arena_new(reader->arena, value, list.count, reader->err);
    if (!values) {
        return false;
    }

    bool fractions = false;
    for (uint32_t i = 0; i < list.count; i++) {
        fractions |= list.items[i].kind == VALUE_FLOAT;
    }
    for (uint32_t i = 0; i < list.count; i++) {
        values[i] =
            fractions && list.items[i].kind == VALUE_INT ? value_float(value_real(list.items[i])) : list.items[i];
        if (values[i].kind != values[0].kind || values[i].kind == VALUE_LIST) {
            return reader_fail(reader, node, "the values of %s must be all numbers, all truth values or all strings",
                               parameter->name);
        }
        if (values[i].kind == VALUE_STRING && !is_safe_string(values[i].string)) {
            return reader_fail(reader, node,
                               "the value \"%s\" of %s must be 1 to %d letters, digits, spaces and _:.+-<>,",
                               values[i].string, parameter->name, FAMILY_MAX_NAME);
        }
    }

    parameter->values = values;
    parameter->value_count = list.count;
    return check_distinct(reader, node, parameter);
}

static bool read_parameter(reader *reader, const char *name, const json_t *node, const json_t *place) {
    family *family = reader->family;
    if (family->parameter_count == FAMILY_MAX_PARAMETERS) {
        return reader_fail(reader, place, "a family has at most %d parameters", FAMILY_MAX_PARAMETERS);
    }
    if (!json_is_array(node) && !json_is_string(node)) {
        return reader_fail(reader, place, "the values of %s must be a list, such as [64, 128]", name);
    }

    size_t slot = SLOT_FIRST_PARAMETER + family->parameter_count;
    parameter *parameter = &family->parameters[family->parameter_count++];
    value list;
    TRY(parameter->name = reader_new_name(reader, node, name, reader->names));
    bool has_list = (json_is_array(node) ? listed_values : computed_values)(reader, node, name, &list);
    TRY(reader_recover(reader, has_list && keep_values(reader, node, list, parameter)));
    return scope_add_slot(&reader->names, parameter->name, slot, reader->arena, reader->err);
}

static bool read_scalar(reader *reader, const char *given, const json_t *node, const json_t *place) {
    family *family = reader->family;
    if (family->scalar_count == FAMILY_MAX_SCALARS) {
        return reader_fail(reader, place, "a family has at most %d scalars", FAMILY_MAX_SCALARS);
    }

    size_t slot = SLOT_FIRST_SCALAR + family->scalar_count;
    value *scalar = &family->scalars[family->scalar_count++];
    if (!value_from_json(node, scalar) || !value_is_number(*scalar)) {
        return reader_fail(reader, place, "the scalar %s must be a number or a truth value", given);
    }
    const char *name = reader_new_name(reader, place, given, reader->names);
    family->scalar_names[slot - SLOT_FIRST_SCALAR] = name;
    return name && scope_add_slot(&reader->names, name, slot, reader->arena, reader->err);
}

static bool read_each(reader *state, const char *key,
                      bool (*read)(reader *, const char *, const json_t *, const json_t *)) {
    json_t *object = NULL;
    bool ok = reader_member(state, state->root, key, JSON_OBJECT, &object);

    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach(object, name, node) {
        ok = ok && read(state, name, node, reader_place(state, object, name));
    }
    return ok;
}

/* Appends to the family's constraints. */
static bool read_conditions(const reader *reader, const char *key, const char *what, size_t *count) {
    constraint *added = reader->family->constraints + reader->family->constraint_count;
    const char **sources = NULL;
    TRY(reader_strings(reader, reader->root, key, &sources, count));

    for (size_t i = 0; i < *count; i++) {
        const json_t *node = json_array_get(json_object_get(reader->root, key), i);
        const expr *condition = reader_parse(reader, node, what, reader->names);
        added[i] = (constraint){sources[i], condition};
        TRY(reader_recover(reader, condition && reader_forbid_scalars(reader, node, "a constraint", condition)));
    }
    return true;
}

static bool read_constraints(const reader *reader) {
    family *family = reader->family;
    size_t count = json_array_size(json_object_get(reader->root, "constraints")) +
                   json_array_size(json_object_get(reader->root, "prune"));
    TRY(family->constraints = arena_new(reader->arena, constraint, count, reader->err));
    return read_conditions(reader, "constraints", "constraint", &family->constraint_count) &&
           read_conditions(reader, "prune", "prune", &family->prune_count);
}

bool read_parameters(reader *reader) {
    TRY(read_each(reader, "parameters", read_parameter));
    TRY(read_each(reader, "scalars", read_scalar));
    TRY(reader_definitions(reader, reader->root, "define", &reader->names));
    TRY(reader_recover(reader, read_default(reader)));
    TRY(read_constraints(reader));

    macro_list macros = {0};
    TRY(reader_recover(reader, read_macros(reader, reader->root, reader->names, &macros)));
    reader->family->macros = macros.items;
    reader->family->macro_count = macros.count;
    return true;
}
