/*
 * The key `default`. However it is written, it becomes a list of whole configurations, each with a condition, so that
 * an exported header can name every one that may be an answer.
 */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "kernels/expr/tree.h"
#include "kernels/manifest/reader.h"
#include "kernels/model/config.h"

/* One object of the manifest. */
typedef struct {
    const json_t *node;
    const expr *condition;
    const expr *formulas[FAMILY_MAX_PARAMETERS]; /* NULL for the first value. */
} default_entry;

/* The side that has been taken of a conditional. */
typedef struct branch {
    const expr *condition;
    bool holds;
    const struct branch *outer;
} branch;

typedef struct {
    const reader *reader;
    const default_entry *entry;
    config config;
    ARRAY(default_case) cases;
} expander;

static bool check_uses(const reader *reader, const json_t *node, const expr *formula) {
    slot_set question = slot_range(0, SLOT_ELEMENT_INDEX) | slot_range(SLOT_FIRST_DIMENSION, FAMILY_MAX_DIMENSIONS);
    return !formula || !(formula->uses & ~question) ||
           reader_fail(reader, node, "a default may depend only on the shape and the GPU");
}

/* A string is itself if the parameter lists it, or if it could only be a misspelling. Any other is an expression. */
static bool is_literal(const reader *reader, const parameter *parameter, value given) {
    if (given.kind != VALUE_STRING) {
        return true;
    }
    bool is_unknown_name =
        is_scoped_name(given.string) && !scope_find(reader->names, given.string, strlen(given.string));
    return parameter->values[0].kind == VALUE_STRING &&
           (is_unknown_name || parameter_find_value(parameter, given, &(uint16_t){0}, &(error){0}));
}

static bool read_value(const reader *reader, const char *name, default_entry *entry) {
    const json_t *place = reader_place(reader, entry->node, name);
    int found = config_find_parameter(reader->family, name, reader->err);
    TRY(found >= 0 || reader_locate(reader, place));
    const parameter *parameter = &reader->family->parameters[found];
    if (parameter->value_count == 0) {
        return true; /* Its values have been blamed. */
    }

    const json_t *node = json_object_get(entry->node, name);
    value given = value_string("a list, an object or null");
    if (value_from_json(node, &given) && !is_literal(reader, parameter, given)) {
        TRY(entry->formulas[found] = reader_parse(reader, node, name, reader->names));
        return check_uses(reader, place, entry->formulas[found]);
    }
    uint16_t index = 0;
    TRY(parameter_find_value(parameter, given, &index, reader->err) || reader_locate(reader, place));
    return (entry->formulas[found] = expr_constant(parameter->values[index], reader->arena, reader->err)) != NULL;
}

static bool read_entry(const reader *reader, const json_t *list, const json_t *node, default_entry *entry) {
    TRY(json_is_object(node) ||
        reader_fail(reader, list, "\"default\" must be an object, such as {\"BLOCK\": 256}, or a list of them"));
    entry->node = node;
    TRY(reader_expr(reader, node, "if", reader->names, &entry->condition));
    TRY(check_uses(reader, node, entry->condition));

    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)node, name, member) {
        TRY(string_equal(name, "if") || read_value(reader, name, entry));
    }
    return true;
}

static bool are_same(const expr *a, const expr *b) {
    if (a == b || a->definition || b->definition) {
        return a == b;
    }
    bool same = a->kind == b->kind && a->slot == b->slot && a->operand_count == b->operand_count &&
                (a->kind != EXPR_CONSTANT || (a->constant.kind != VALUE_LIST && value_equal(a->constant, b->constant)));
    for (size_t i = 0; same && i < a->operand_count; i++) {
        same = are_same(a->operands[i], b->operands[i]);
    }
    return same;
}

static const branch *find_branch(const branch *taken, const expr *condition) {
    while (taken && !are_same(taken->condition, condition)) {
        taken = taken->outer;
    }
    return taken;
}

static const expr *combine(const reader *reader, expr_kind kind, const expr *a, const expr *b) {
    return b ? expr_node(kind, (const expr *[]){a, b}, 2, reader->arena, reader->err) : NULL;
}

/* The rest, which may be NULL, is then evaluated only where `first` holds. */
static bool require_first(const reader *reader, const expr *first, const expr **rest) {
    return (*rest = *rest ? combine(reader, EXPR_AND, first, *rest) : first) != NULL;
}

/* Cases are tried in order, so the side of a conditional that does not hold adds nothing to the condition. */
static bool add_case(expander *expander, const branch *taken) {
    const reader *reader = expander->reader;
    TRY(expander->cases.count < FAMILY_MAX_DEFAULTS ||
        error_set(reader->err, ERROR_LIMIT, "the default has more than %d outcomes; list whole configurations",
                  FAMILY_MAX_DEFAULTS));

    default_case added = {.config = expander->config};
    for (; taken; taken = taken->outer) {
        TRY(!taken->holds || require_first(reader, taken->condition, &added.condition));
    }
    const expr *guard = expander->entry->condition;
    TRY(!guard || require_first(reader, guard, &added.condition));
    return array_push(&expander->cases, added, reader->err);
}

static bool expand_from(expander *expander, size_t position, const branch *taken);

/* The position of the least value above `floor`, or of the least of all; value_count if there is none. */
static size_t next_value(const parameter *parameter, const value *floor) {
    size_t next = parameter->value_count;
    for (size_t i = 0; i < parameter->value_count; i++) {
        if ((!floor || value_compare(parameter->values[i], *floor) > 0) &&
            (next == parameter->value_count || value_compare(parameter->values[i], parameter->values[next]) < 0)) {
            next = i;
        }
    }
    return next;
}

/* A computed number is rounded up to a listed one, and the greatest takes all beyond. */
static bool expand_computed(expander *expander, size_t position, const expr *formula, const branch *taken) {
    const reader *reader = expander->reader;
    const parameter *parameter = &reader->family->parameters[position];
    expr_kind test = parameter->values[0].kind == VALUE_STRING ? EXPR_EQUAL : EXPR_LESS_EQUAL;

    for (size_t i = next_value(parameter, NULL), next = 0; i < parameter->value_count; i = next) {
        next = next_value(parameter, &parameter->values[i]);
        branch here = {.holds = next < parameter->value_count, .outer = taken};
        TRY(here.condition =
                combine(reader, test, formula, expr_constant(parameter->values[i], reader->arena, reader->err)));
        expander->config.index[position] = (uint16_t)i;
        TRY(expand_from(expander, position + 1, here.holds ? &here : taken));
    }
    return true;
}

/* Parameters that ask the same question get the same answer, so their outcomes do not multiply. */
static bool expand(expander *expander, size_t position, const expr *formula, const branch *taken) {
    const reader *reader = expander->reader;
    if (formula->kind == EXPR_CONSTANT) {
        return parameter_find_value(&reader->family->parameters[position], formula->constant,
                                    &expander->config.index[position], reader->err) &&
               expand_from(expander, position + 1, taken);
    }
    if (formula->kind != EXPR_CONDITIONAL) {
        return expand_computed(expander, position, formula, taken);
    }

    const expr *condition = formula->operands[1];
    const branch *known = find_branch(taken, condition);
    if (known) {
        return expand(expander, position, formula->operands[known->holds ? 0 : 2], taken);
    }
    return expand(expander, position, formula->operands[0], &(branch){condition, true, taken}) &&
           expand(expander, position, formula->operands[2], &(branch){condition, false, taken});
}

static bool expand_from(expander *expander, size_t position, const branch *taken) {
    for (; position < expander->reader->family->parameter_count; position++) {
        if (expander->entry->formulas[position]) {
            return expand(expander, position, expander->entry->formulas[position], taken);
        }
        expander->config.index[position] = 0;
    }
    return add_case(expander, taken);
}

static bool expand_entry(expander *expander, const default_entry *entry) {
    const reader *reader = expander->reader;
    expander->entry = entry;
    bool ok = expand_from(expander, 0, NULL);
    expander->entry = NULL;
    return ok ||
           reader_locate(reader, entry->node ? reader_place(reader, entry->node, reader->err->field) : reader->root);
}

/* A parameter that an entry leaves out is as in the last. */
static bool expand_entries(expander *expander) {
    const reader *reader = expander->reader;
    const json_t *given = json_object_get(reader->root, "default");
    const json_t *place = reader_place(reader, reader->root, "default");
    size_t count = json_array_size(given);

    default_entry last = {0};
    TRY(!given || read_entry(reader, place, count > 0 ? json_array_get(given, count - 1) : given, &last));
    TRY(!last.condition || reader_fail(reader, last.node, "the last default is for all else, so it has no \"if\""));

    for (size_t i = 0; i + 1 < count; i++) {
        default_entry entry = last;
        TRY(read_entry(reader, place, json_array_get(given, i), &entry));
        TRY(expand_entry(expander, &entry));
    }
    return expand_entry(expander, &last);
}

bool read_default(const reader *reader) {
    family *family = reader->family;
    expander expander = {.reader = reader};
    bool ok = expand_entries(&expander) &&
              (family->defaults = arena_new(reader->arena, default_case, expander.cases.count, reader->err));
    for (size_t i = 0; ok && i < expander.cases.count; i++) {
        family->defaults[family->default_count++] = expander.cases.items[i];
        family->default_config = expander.cases.items[i].config;
    }
    free(expander.cases.items);
    return ok;
}
