#include "api/export/header/translate.h"

#include "api/export/header/spelling.h"
#include "api/export/header/term.h"
#include "kernels/expr/tree.h"
#include "kernels/model/problem.h"

#define FUNCTION_NAME(kind, function) [kind] = #function,
static const char *const functions[] = {[EXPR_AND] = "and",
                                        [EXPR_OR] = "or",
                                        [EXPR_NOT] = "not",
                                        [EXPR_EQUAL] = "equal",
                                        [EXPR_NOT_EQUAL] = "not_equal",
                                        [EXPR_LESS] = "less",
                                        [EXPR_LESS_EQUAL] = "less_equal",
                                        [EXPR_GREATER] = "greater",
                                        [EXPR_GREATER_EQUAL] = "greater_equal",
                                        [EXPR_MIN] = "min",
                                        [EXPR_MAX] = "max",
                                        [EXPR_SUM] = "add",
                                        EXPR_UNARY_OPERATORS(FUNCTION_NAME) EXPR_BINARY_OPERATORS(FUNCTION_NAME)};

static const term *translate(translator *translator, const expr *node);

/* A member of `config`, where a string is its position. */
static const term *translate_parameter(translator *translator, const parameter *parameter) {
    value_kind kind = parameter->values[0].kind;
    text code = {0};
    text_append(&code, kind == VALUE_STRING ? "tuner_string(" : kind == VALUE_FLOAT ? "tuner_real(" : "tuner_int(");
    for (size_t i = 0; kind == VALUE_STRING && i + 1 < parameter->value_count; i++) {
        text_append(&code, "config->");
        spell_name(parameter->name, &code);
        text_printf(&code, " == %zu ? ", i);
        spell_string(parameter->values[i].string, &code);
        text_append(&code, " : ");
    }

    if (kind == VALUE_STRING) {
        spell_string(parameter->values[parameter->value_count - 1].string, &code);
    } else {
        text_append(&code, "config->");
        spell_name(parameter->name, &code);
    }
    text_append(&code, ")");
    return term_scalar(translator, &code, NULL);
}

static const term *translate_slot(translator *translator, size_t slot) {
    static const char *const gpu_members[] = {
        [SLOT_COMPUTE_CAPABILITY] = "compute_capability",
        [SLOT_SM_COUNT] = "sm_count",
        [SLOT_SHARED_MEMORY_LIMIT] = "shared_memory_limit",
    };
    if (translator->variables[slot]) {
        return translator->variables[slot];
    }

    text code = {0};
    if (slot < COUNT_OF(gpu_members)) {
        text_printf(&code, "tuner_int(gpu->%s)", gpu_members[slot]);
        return term_scalar(translator, &code, NULL);
    }

    if (slot >= EXPR_FIRST_LOCAL) {
        text_printf(&code, "tuner_local_%zu", slot);
        return term_scalar(translator, &code, NULL);
    }

    if (slot >= SLOT_FIRST_PARAMETER) {
        return translate_parameter(translator, &translator->family->parameters[slot - SLOT_FIRST_PARAMETER]);
    }

    size_t index = slot - SLOT_FIRST_DIMENSION;
    const dimension *dimension = &translator->family->dimensions[index];
    if (!dimension->choices) {
        text_printf(&code, "tuner_int(shape[%zu])", index);
        return term_scalar(translator, &code, NULL);
    }
    text_append(&code, "tuner_string(");
    for (size_t i = 0; i + 1 < dimension->choice_count; i++) {
        text_printf(&code, "shape[%zu] == %zu ? \"%s\" : ", index, i, dimension->choices[i]);
    }
    text_printf(&code, "\"%s\")", dimension->choices[dimension->choice_count - 1]);
    return term_scalar(translator, &code, NULL);
}

static const term *choose(translator *translator, const term *condition, const term *then, const term *otherwise) {
    if (condition->kind != TERM_SCALAR || (then->kind == TERM_SCALAR && otherwise->kind == TERM_SCALAR)) {
        return CALL(translator, "if", condition, then, otherwise);
    }
    const term **outcomes = term_new_items(translator, 2);
    if (outcomes) {
        outcomes[0] = then;
        outcomes[1] = otherwise;
    }
    return term_keep(translator, (term){.kind = TERM_EITHER, .code = condition->code, .items = outcomes, .count = 2});
}

/* A list is evaluated whole, so one invalid item spoils `result`. */
static const term *after_items(translator *translator, const term *list, const term *result) {
    for (size_t i = 0; i < list->count; i++) {
        result = list->items[i]->known ? result : CALL(translator, "after", list->items[i], result);
    }
    return result;
}

/* As a balanced tree, so that a long list does not nest deeply. */
static const term *test_membership(translator *translator, const term *wanted, const term **items, size_t count) {
    if (count <= 1) {
        return CALL(translator, count ? "equal" : "after", wanted, count ? items[0] : term_integer(translator, 0));
    }
    return CALL(translator, "or", test_membership(translator, wanted, items, count / 2),
                test_membership(translator, wanted, items + count / 2, count - count / 2));
}

static const term *select_item(translator *translator, const term *list, const term *index) {
    const term *position = CALL(translator, "need_int", index);
    const term *result = &term_invalid;
    for (size_t i = list->count; i-- > 0;) {
        const term *positions[] = {term_integer(translator, i),
                                   term_constant(translator, value_int((int64_t)i - (int64_t)list->count))};
        result = CALL(translator, "if", test_membership(translator, position, positions, 2), list->items[i], result);
    }
    return result;
}

static const term *reduce(translator *translator, expr_kind kind, const term *list) {
    if (kind != EXPR_SUM && list->count == 0) {
        return &term_invalid;
    }
    const term *result = kind == EXPR_SUM ? term_integer(translator, 0) : list->items[0];
    for (size_t i = kind != EXPR_SUM; i < list->count; i++) {
        result = CALL(translator, functions[kind], result, list->items[i]);
    }
    return result;
}

static bool has_filtered_item(const term *list) {
    bool found = false;
    for (size_t i = 0; i < list->count; i++) {
        found |= list->items[i]->is_filtered;
    }
    return found;
}

static const term *reduce_filtered(translator *translator, expr_kind kind, const term *list) {
    if (kind != EXPR_MIN && kind != EXPR_MAX && kind != EXPR_SUM && kind != EXPR_LEN) {
        return term_refuse(translator, "the length of a list depends on the shape or the GPU");
    }
    if (kind == EXPR_MIN || kind == EXPR_MAX) {
        const term *best = list->items[0];
        for (size_t i = 1; i < list->count; i++) {
            best = CALL(translator, kind == EXPR_MIN ? "min_kept" : "max_kept", best, list->items[i]);
        }
        return CALL(translator, "unless_dropped", best, &term_invalid);
    }

    const term *zero = term_integer(translator, 0);
    const term *total = zero;
    for (size_t i = 0; i < list->count; i++) {
        const term *part = kind == EXPR_LEN ? CALL(translator, "count_kept", list->items[i])
                                            : CALL(translator, "unless_dropped", list->items[i], zero);
        total = CALL(translator, "add", total, part);
    }
    return total;
}

static void bind_variable(translator *translator, size_t slot, const term *item) {
    translator->variables[slot] = item;
    translator->unknown &= ~slot_range(slot, 1);
    if (item && item->known) {
        expr_bind_local(&translator->bindings, slot, *item->known);
    } else if (item) {
        translator->unknown |= slot_range(slot, 1);
    }
}

static const term *unroll_comprehension(translator *translator, const expr *node, const term *list) {
    const term *outer = translator->variables[node->slot];
    const term **items = term_new_items(translator, list->count);
    size_t count = 0;
    for (size_t i = 0; items && i < list->count; i++) {
        bind_variable(translator, node->slot, list->items[i]);
        const term *wanted = translate(translator, node->operands[2]);
        if (!wanted->known) {
            term filtered = *CALL(translator, "filter", wanted, translate(translator, node->operands[0]));
            filtered.is_filtered = true;
            items[count++] = term_keep(translator, filtered);
        } else if (value_truth(*wanted->known)) {
            items[count++] = translate(translator, node->operands[0]);
        }
    }
    bind_variable(translator, node->slot, outer);

    const term *result = term_list(translator, items, count);
    return list->known
               ? result
               : choose(translator, after_items(translator, list, term_integer(translator, 1)), result, &term_invalid);
}

/* Applies `node` to the list among its operands; `other` is the operand of `in` or the index. */
static const term *use_list(translator *translator, const expr *node, const term *list, const term *other) {
    if (list->kind == TERM_SCALAR) {
        return &term_invalid;
    }
    if (list->kind == TERM_EITHER) {
        return choose(translator, &(term){.code = list->code}, use_list(translator, node, list->items[0], other),
                      use_list(translator, node, list->items[1], other));
    }
    if (list->count > MAX_CHAIN && !(node->kind == EXPR_IN && list->known)) {
        return term_refuse(translator,
                           "it computes with a list of more than 128 items that depends on the shape or the GPU");
    }

    if (node->kind != EXPR_TO_LIST && has_filtered_item(list)) {
        return reduce_filtered(translator, node->kind, list);
    }

    switch (node->kind) {
    case EXPR_COMPREHENSION:
        return unroll_comprehension(translator, node, list);
    case EXPR_IN:
        return after_items(translator, list, test_membership(translator, other, list->items, list->count));
    case EXPR_INDEX:
        return after_items(translator, list, select_item(translator, list, other));
    case EXPR_LEN:
        return after_items(translator, list, term_integer(translator, list->count));
    case EXPR_TO_LIST:
        return list;
    default:
        return reduce(translator, node->kind, list);
    }
}

static const term *translate_operands(translator *translator, const expr *node) {
    const term **items = term_new_items(translator, node->operand_count);
    for (size_t i = 0; items && i < node->operand_count; i++) {
        items[i] = translate(translator, node->operands[i]);
    }
    return term_list(translator, items, node->operand_count);
}

static const term *translate_in(translator *translator, const expr *node) {
    const term *wanted = translate(translator, node->operands[0]);
    const expr *range = node->operands[1];
    if (range->kind != EXPR_RANGE) {
        return use_list(translator, node, translate(translator, range), wanted);
    }

    const term *operands[] = {wanted, term_integer(translator, 0), &term_invalid, term_integer(translator, 1)};
    for (size_t i = 0; i < range->operand_count; i++) {
        operands[range->operand_count == 1 ? 2 : i + 1] = translate(translator, range->operands[i]);
    }
    return term_call(translator, "in_range", operands, COUNT_OF(operands));
}

/* A known condition leaves one branch, and the other need not be translatable. */
static const term *translate_branch(translator *translator, const expr *node) {
    bool conditional = node->kind == EXPR_CONDITIONAL;
    const term *condition = translate(translator, node->operands[conditional ? 1 : 0]);
    bool truth = condition->known && value_truth(*condition->known);
    if (condition->known && conditional) {
        return translate(translator, node->operands[truth ? 0 : 2]);
    }
    if (condition->known) {
        return truth == (node->kind == EXPR_OR) ? condition : translate(translator, node->operands[1]);
    }
    if (conditional) {
        return choose(translator, condition, translate(translator, node->operands[0]),
                      translate(translator, node->operands[2]));
    }
    return CALL(translator, functions[node->kind], condition, translate(translator, node->operands[1]));
}

static const term *join_lists(translator *translator, const term *a, const term *b) {
    const term **items = term_new_items(translator, a->count + b->count);
    for (size_t i = 0; items && i < a->count + b->count; i++) {
        items[i] = i < a->count ? a->items[i] : b->items[i - a->count];
    }
    return term_list(translator, items, a->count + b->count);
}

static const term *translate_operator(translator *translator, const expr *node) {
    const term *operands = translate_operands(translator, node);
    const term **items = operands->items;
    if (!items || translator->failed) {
        return &term_invalid;
    }
    if (items[0] == &term_invalid || items[operands->count - 1] == &term_invalid) {
        return &term_invalid; /* Even beside a list, which no call could take. */
    }
    if (node->kind == EXPR_ADD && items[0]->kind == TERM_LIST && items[1]->kind == TERM_LIST) {
        return join_lists(translator, items[0], items[1]);
    }
    return term_call(translator, functions[node->kind], items, operands->count);
}

static const term *translate_unknown(translator *translator, const expr *node) {
    switch (node->kind) {
    case EXPR_SLOT:
        return translate_slot(translator, node->slot);
    case EXPR_LIST:
        return translate_operands(translator, node);
    case EXPR_CONDITIONAL:
    case EXPR_AND:
    case EXPR_OR:
        return translate_branch(translator, node);
    case EXPR_IN:
        return translate_in(translator, node);
    case EXPR_RANGE:
        return term_refuse(translator, "the length of a list depends on the shape or the GPU");
    case EXPR_COMPREHENSION:
        return use_list(translator, node, translate(translator, node->operands[1]), &term_invalid);
    case EXPR_INDEX:
        return use_list(translator, node, translate(translator, node->operands[0]),
                        translate(translator, node->operands[1]));
    case EXPR_MIN:
    case EXPR_MAX:
    case EXPR_SUM:
    case EXPR_LEN:
    case EXPR_TO_LIST:
        return use_list(translator, node,
                        node->operand_count > 1 ? translate_operands(translator, node)
                                                : translate(translator, node->operands[0]),
                        &term_invalid);
    default:
        return translate_operator(translator, node);
    }
}

/* Within a comprehension, one that uses its variable has another value for each item. */
static bool may_be_named(const translator *translator, const expr *node) {
    bool may = translator->block && node->definition;
    for (size_t i = 0; may && node->locals >> i; i++) {
        may = !((node->locals >> i & 1U) && translator->variables[EXPR_FIRST_LOCAL + i]);
    }
    return may;
}

/* Nothing has side effects, so a definition may be computed ahead of the branch that needs it. */
static const term *translate_definition(translator *translator, const expr *node) {
    translation_block *block = translator->block;
    size_t number = 0;
    while (number < block->named.count && block->named.items[number] != node) {
        number++;
    }

    if (number == block->named.count) {
        const term *meaning = translate_unknown(translator, node);
        if (meaning->kind != TERM_SCALAR || meaning->known || meaning == &term_invalid || translator->failed) {
            return meaning;
        }
        number = block->named.count;
        translator->failed = !array_push(&block->named, node, translator->err);
        text_printf(block->out, "%*sTUNER_LET(tuner_%zu, %s)\n", block->indent, "", number, meaning->code);
    }

    text name = {0};
    text_printf(&name, "tuner_%zu", number);
    return term_scalar(translator, &name, NULL);
}

static const term *translate(translator *translator, const expr *node) {
    if (translator->failed || ++translator->steps > MAX_STEPS) {
        return term_refuse(translator, "its translation is too long");
    }
    if (!(node->uses & translator->unknown)) {
        value known;
        error ignored;
        bool valid = expr_evaluate(node, &translator->bindings, translator->arena, &known, &ignored);
        return valid ? term_constant(translator, known) : &term_invalid;
    }
    return may_be_named(translator, node) ? translate_definition(translator, node)
                                          : translate_unknown(translator, node);
}

static void begin(translator *translator, const config *config, expr_memo *memo) {
    const family *family = translator->family;
    problem_bind(&(problem){.family = family}, config ? config : &family->default_config, &translator->bindings);
    translator->unknown |= config ? 0 : slot_range(SLOT_FIRST_PARAMETER, FAMILY_MAX_PARAMETERS);
    translator->bindings.memo = memo;
}

bool translate_constraint(const family *family, const config *config, const expr *condition, translation_block *block,
                          arena *arena, translation *result, error *err) {
    translator translator = {
        .family = family, .unknown = slot_range(0, SLOT_FIRST_PARAMETER), .arena = arena, .block = block, .err = err};
    expr_memo memo = {0};
    begin(&translator, config, &memo);

    const term *whole = translate(&translator, condition);
    if (!whole->known && whole->kind != TERM_SCALAR) {
        term_refuse(&translator, "it tests a whole list that depends on the shape or the GPU");
    }
    bool settled = whole->known || whole == &term_invalid;
    *result = (translation){settled ? NULL : whole->code, whole->known && value_truth(*whole->known)};
    expr_memo_free(&memo);
    return !translator.failed;
}

bool translate_value(const family *family, const config *config, const expr *formula, slot_set locals,
                     translation_block *block, arena *arena, const char **code, error *err) {
    slot_set question = slot_range(0, SLOT_ELEMENT_INDEX) | slot_range(SLOT_FIRST_DIMENSION, FAMILY_MAX_DIMENSIONS);
    translator translator = {
        .family = family, .unknown = question | locals, .arena = arena, .block = block, .err = err};
    expr_memo memo = {0};
    begin(&translator, config, &memo);

    const term *whole = translate(&translator, formula);
    if (whole->kind != TERM_SCALAR) {
        term_refuse(&translator, "it is a list");
    }
    *code = whole->code;
    expr_memo_free(&memo);
    return !translator.failed;
}
