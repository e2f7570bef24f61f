#include "kernels/expr/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "kernels/expr/operators.h"

enum {
    EXPR_ITEM_COST = 8 /* Of making one, so that the limit on cost also holds lists to 128 MiB. */
};

typedef struct {
    bindings *names;
    arena *lists;
    error *err;
} evaluator;

static bool evaluate(evaluator *evaluator, const expr *node, value *result);

bool expr_spend(bindings *bindings, int64_t cost, error *err) {
    bindings->cost += cost;
    return bindings->cost <= EXPR_MAX_COST ||
           error_set(err, ERROR_LIMIT, "evaluating takes more than %d operations", EXPR_MAX_COST);
}

void expr_bind_local(bindings *bindings, size_t slot, value given) {
    bindings->slots[slot] = given;
    if (bindings->memo) {
        bindings->memo->stamps[slot - EXPR_FIRST_LOCAL] = ++bindings->memo->clock;
    }
}

void expr_memo_free(expr_memo *memo) {
    free(memo->entries.items);
    arena_free(&memo->lists);
}

static bool spend(evaluator *evaluator, int64_t cost) {
    return expr_spend(evaluator->names, cost, evaluator->err);
}

/* Makes *result a list of `count` items, and gives them to fill in. */
static value *new_list(evaluator *evaluator, __int128 count, value *result) {
    if (count > EXPR_MAX_LIST) {
        error_set(evaluator->err, ERROR_LIMIT, "a list has more than %d items", EXPR_MAX_LIST);
        return NULL;
    }
    count = count > 0 ? count : 0;

    value *items = spend(evaluator, EXPR_ITEM_COST * (int64_t)count)
                       ? arena_new(evaluator->lists, value, (size_t)count, evaluator->err)
                       : NULL;
    *result = value_list(items, (uint32_t)count);
    return items;
}

/* Definitions can wrap a list again and again, with no expression deep. What walks a list relies on this bound. */
static bool finish_list(evaluator *evaluator, value *list) {
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->items[i].kind == VALUE_LIST && list->items[i].nesting >= list->nesting) {
            list->nesting = (uint16_t)(list->items[i].nesting + 1);
        }
    }
    return list->nesting < EXPR_MAX_DEPTH ||
           error_set(evaluator->err, ERROR_LIMIT, "a list is nested more than %d deep", EXPR_MAX_DEPTH);
}

static bool evaluate_kind(evaluator *evaluator, const expr *node, value_kind kind, value *result) {
    if (!evaluate(evaluator, node, result)) {
        return false;
    }
    return result->kind == kind || (kind == VALUE_INT && result->kind == VALUE_BOOL) ||
           error_set(evaluator->err, ERROR_INVALID, "expected %s, found %s", value_kind_name(kind),
                     value_kind_name(result->kind));
}

static bool evaluate_operands(evaluator *evaluator, const expr *node, value *result) {
    value *items = new_list(evaluator, node->operand_count, result);
    bool ok = items != NULL;
    for (size_t i = 0; ok && i < node->operand_count; i++) {
        ok = evaluate(evaluator, node->operands[i], &items[i]);
    }
    return ok && finish_list(evaluator, result);
}

static bool evaluate_comprehension(evaluator *evaluator, const expr *node, value *result) {
    value list;
    if (!evaluate_kind(evaluator, node->operands[1], VALUE_LIST, &list)) {
        return false;
    }
    value *items = new_list(evaluator, list.count, result);
    result->count = 0;

    /* A definition may be used inside a loop that has been given the same slot. */
    expr_memo *memo = evaluator->names->memo;
    value outer = evaluator->names->slots[node->slot];
    uint64_t outer_stamp = memo ? memo->stamps[node->slot - EXPR_FIRST_LOCAL] : 0;
    bool ok = items != NULL;
    for (uint32_t i = 0; ok && i < list.count; i++) {
        expr_bind_local(evaluator->names, node->slot, list.items[i]);
        value wanted;
        ok = evaluate(evaluator, node->operands[2], &wanted) &&
             (!value_truth(wanted) || evaluate(evaluator, node->operands[0], &items[result->count++]));
    }
    evaluator->names->slots[node->slot] = outer;
    if (memo) {
        memo->stamps[node->slot - EXPR_FIRST_LOCAL] = outer_stamp;
    }
    return ok && finish_list(evaluator, result);
}

static bool evaluate_range(evaluator *evaluator, const expr *node, value *result) {
    value bounds[] = {value_int(0), value_int(0), value_int(1)};
    for (size_t i = 0; i < node->operand_count; i++) {
        if (!evaluate_kind(evaluator, node->operands[i], VALUE_INT, &bounds[node->operand_count == 1 ? 1 : i])) {
            return false;
        }
    }
    __int128 start = bounds[0].integer;
    __int128 step = bounds[2].integer;
    if (step == 0) {
        return error_set(evaluator->err, ERROR_INVALID, "range() has a step of 0");
    }

    value *items = new_list(evaluator, (bounds[1].integer - start + step - (step > 0 ? 1 : -1)) / step, result);
    for (uint32_t i = 0; items && i < result->count; i++) {
        items[i] = value_int((int64_t)(start + i * step));
    }
    return items != NULL;
}

static bool compare(expr_kind kind, value a, value b, value *result, error *err) {
    if (!(value_is_number(a) && value_is_number(b)) && !(a.kind == VALUE_STRING && b.kind == VALUE_STRING)) {
        return error_set(err, ERROR_INVALID, "cannot order %s and %s", value_kind_name(a.kind),
                         value_kind_name(b.kind));
    }
    int order = value_compare(a, b);
    bool or_equal = kind == EXPR_LESS_EQUAL || kind == EXPR_GREATER_EQUAL;
    bool less = kind == EXPR_LESS || kind == EXPR_LESS_EQUAL;
    *result = value_bool(order == 0 ? or_equal : (order < 0) == less);
    return true;
}

/* Folds one more item into min(), max() or sum(). */
static bool accumulate(expr_kind kind, value item, value *total, error *err) {
    if (kind == EXPR_SUM) {
        return operator_binary(EXPR_ADD, *total, item, total, err);
    }
    value better;
    if (!compare(kind == EXPR_MIN ? EXPR_LESS : EXPR_GREATER, item, *total, &better, err)) {
        return false;
    }
    *total = better.integer ? item : *total;
    return true;
}

static bool evaluate_reduction(evaluator *evaluator, const expr *node, value *result) {
    if (node->operand_count > 1) {
        bool ok = evaluate(evaluator, node->operands[0], result);
        for (size_t i = 1; ok && i < node->operand_count; i++) {
            value item;
            ok = evaluate(evaluator, node->operands[i], &item) && accumulate(node->kind, item, result, evaluator->err);
        }
        return ok;
    }

    value list;
    if (!evaluate_kind(evaluator, node->operands[0], VALUE_LIST, &list) || !spend(evaluator, list.count)) {
        return false;
    }
    if (node->kind != EXPR_SUM && list.count == 0) {
        return error_set(evaluator->err, ERROR_INVALID, "an empty list has no smallest or largest item");
    }

    *result = node->kind == EXPR_SUM ? value_int(0) : list.items[0];
    bool ok = true;
    for (uint32_t i = node->kind != EXPR_SUM; ok && i < list.count; i++) {
        ok = accumulate(node->kind, list.items[i], result, evaluator->err);
    }
    return ok;
}

/* value_equal, paying for each item: lists share their items, so a small one can unfold into a huge one. */
static bool test_equal(evaluator *evaluator, value a, value b, bool *equal) {
    if (a.kind != VALUE_LIST || b.kind != VALUE_LIST) {
        *equal = value_equal(a, b);
        return spend(evaluator, 1);
    }
    *equal = a.count == b.count;
    bool ok = spend(evaluator, 1);
    for (uint32_t i = 0; ok && *equal && i < a.count; i++) {
        ok = test_equal(evaluator, a.items[i], b.items[i], equal);
    }
    return ok;
}

static bool evaluate_in(evaluator *evaluator, const expr *node, value *result) {
    value item;
    value list;
    bool found = false;
    bool ok =
        evaluate(evaluator, node->operands[0], &item) && evaluate_kind(evaluator, node->operands[1], VALUE_LIST, &list);
    for (uint32_t i = 0; ok && !found && i < list.count; i++) {
        ok = test_equal(evaluator, item, list.items[i], &found);
    }
    *result = value_bool(found);
    return ok;
}

static bool evaluate_index(evaluator *evaluator, const expr *node, value *result) {
    value list;
    value index;
    if (!evaluate_kind(evaluator, node->operands[0], VALUE_LIST, &list) ||
        !evaluate_kind(evaluator, node->operands[1], VALUE_INT, &index)) {
        return false;
    }

    int64_t position = index.integer < 0 ? index.integer + list.count : index.integer;
    if (position < 0 || position >= list.count) {
        return error_set(evaluator->err, ERROR_INVALID, "index %lld is outside a list of %u", (long long)index.integer,
                         list.count);
    }
    *result = list.items[position];
    return true;
}

static bool join_lists(evaluator *evaluator, value a, value b, value *result) {
    value *items = new_list(evaluator, (__int128)a.count + b.count, result);
    for (uint32_t i = 0; items && i < result->count; i++) {
        items[i] = i < a.count ? a.items[i] : b.items[i - a.count];
    }
    return items && finish_list(evaluator, result);
}

static bool repeat_list(evaluator *evaluator, value list, int64_t times, value *result) {
    value *items = new_list(evaluator, (__int128)list.count * times, result);
    for (uint32_t i = 0; items && i < result->count; i++) {
        items[i] = list.items[i % list.count];
    }
    return items && finish_list(evaluator, result);
}

static bool evaluate_binary(evaluator *evaluator, const expr *node, value *result) {
    value a;
    value b;
    if (!evaluate(evaluator, node->operands[0], &a) || !evaluate(evaluator, node->operands[1], &b)) {
        return false;
    }

    if (node->kind == EXPR_EQUAL || node->kind == EXPR_NOT_EQUAL) {
        bool equal = false;
        bool ok = test_equal(evaluator, a, b, &equal);
        *result = value_bool(equal == (node->kind == EXPR_EQUAL));
        return ok;
    }
    if (node->kind >= EXPR_LESS && node->kind <= EXPR_GREATER_EQUAL) {
        return compare(node->kind, a, b, result, evaluator->err);
    }
    if (node->kind == EXPR_ADD && a.kind == VALUE_LIST && b.kind == VALUE_LIST) {
        return join_lists(evaluator, a, b, result);
    }
    if (node->kind == EXPR_MULTIPLY && a.kind == VALUE_LIST && (b.kind == VALUE_INT || b.kind == VALUE_BOOL)) {
        return repeat_list(evaluator, a, b.integer, result);
    }
    return operator_binary(node->kind, a, b, result, evaluator->err);
}

/* For the kinds that look at their first operand before anything else. */
static bool evaluate_unary(evaluator *evaluator, const expr *node, value *result) {
    bool of_list = node->kind == EXPR_LEN || node->kind == EXPR_TO_LIST;
    if (of_list ? !evaluate_kind(evaluator, node->operands[0], VALUE_LIST, result)
                : !evaluate(evaluator, node->operands[0], result)) {
        return false;
    }

    switch (node->kind) {
    case EXPR_AND:
    case EXPR_OR:
        return value_truth(*result) == (node->kind == EXPR_OR) || evaluate(evaluator, node->operands[1], result);
    case EXPR_NOT:
        *result = value_bool(!value_truth(*result));
        return true;
    case EXPR_LEN:
        *result = value_int(result->count);
        return true;
    case EXPR_TO_LIST:
        return true;
    default:
        return operator_unary(node->kind, *result, result, evaluator->err);
    }
}

static bool evaluate_node(evaluator *evaluator, const expr *node, value *result) {
    switch (node->kind) {
    case EXPR_CONSTANT:
        *result = node->constant;
        return true;
    case EXPR_SLOT:
        *result = evaluator->names->slots[node->slot];
        return true;
    case EXPR_LIST:
        return evaluate_operands(evaluator, node, result);
    case EXPR_COMPREHENSION:
        return evaluate_comprehension(evaluator, node, result);
    case EXPR_CONDITIONAL:
        return evaluate(evaluator, node->operands[1], result) &&
               evaluate(evaluator, node->operands[value_truth(*result) ? 0 : 2], result);
    case EXPR_AND:
    case EXPR_OR:
        return evaluate_unary(evaluator, node, result);
    case EXPR_IN:
        return evaluate_in(evaluator, node, result);
    case EXPR_INDEX:
        return evaluate_index(evaluator, node, result);
    case EXPR_MIN:
    case EXPR_MAX:
    case EXPR_SUM:
        return evaluate_reduction(evaluator, node, result);
    case EXPR_RANGE:
        return evaluate_range(evaluator, node, result);
    default:
        return node->operand_count == 1 ? evaluate_unary(evaluator, node, result)
                                        : evaluate_binary(evaluator, node, result);
    }
}

static uint64_t latest_stamp(const expr_memo *memo, uint32_t locals) {
    uint64_t latest = 0;
    for (size_t i = 0; locals >> i; i++) {
        latest = (locals >> i & 1U) && memo->stamps[i] > latest ? memo->stamps[i] : latest;
    }
    return latest;
}

static bool make_entries(expr_memo *memo, size_t count, error *err) {
    if (count > memo->entries.count) {
        TRY(array_reserve(&memo->entries.items, &memo->entries.capacity, count, sizeof(expr_memo_entry), err));
        memset(memo->entries.items + memo->entries.count, 0, (count - memo->entries.count) * sizeof(expr_memo_entry));
        memo->entries.count = count;
    }
    return true;
}

static bool evaluate_definition(const evaluator *outer, const expr *node, value *result) {
    expr_memo *memo = outer->names->memo;
    TRY(make_entries(memo, node->definition, outer->err));
    uint64_t stamp = latest_stamp(memo, node->locals);
    const expr_memo_entry *known = &memo->entries.items[node->definition - 1];
    if (known->definition == node && known->stamp == stamp) {
        *result = known->result;
        return true;
    }

    evaluator inner = {outer->names, &memo->lists, outer->err};
    TRY(evaluate_node(&inner, node, result));
    expr_memo_entry found = {node, stamp, *result};
    memo->entries.items[node->definition - 1] = found;
    return true;
}

static bool evaluate(evaluator *evaluator, const expr *node, value *result) {
    TRY(spend(evaluator, 1));
    return node->definition && evaluator->names->memo ? evaluate_definition(evaluator, node, result)
                                                      : evaluate_node(evaluator, node, result);
}

bool expr_evaluate(const expr *expr, bindings *bindings, arena *arena, value *result, error *err) {
    evaluator state = {bindings, arena, err};
    return evaluate(&state, expr, result);
}

/* Evaluates an expression whose result must be a number. */
static bool evaluate_number(const expr *expr, bindings *bindings, value *result, error *err) {
    arena lists = {0};
    bool ok = expr_evaluate(expr, bindings, &lists, result, err);
    arena_free(&lists);
    return ok && (value_is_number(*result) ||
                  error_set(err, ERROR_INVALID, "expected a number, found %s", value_kind_name(result->kind)));
}

bool expr_integer(const expr *expr, bindings *bindings, int64_t *result, error *err) {
    value number;
    if (!evaluate_number(expr, bindings, &number, err)) {
        return false;
    }
    if (number.kind == VALUE_FLOAT && number.real != floor(number.real)) {
        return error_set(err, ERROR_INVALID, "expected an integer, found %s; // and cdiv() divide to one",
                         string_from_double(number.real).text);
    }
    if (!operator_unary(EXPR_INT, number, &number, err)) {
        return false;
    }
    *result = number.integer;
    return true;
}

bool expr_real(const expr *expr, bindings *bindings, double *result, error *err) {
    value number;
    if (!evaluate_number(expr, bindings, &number, err)) {
        return false;
    }
    *result = value_real(number);
    return true;
}

bool expr_truth(const expr *expr, bindings *bindings, bool *result, error *err) {
    arena lists = {0};
    value outcome;
    bool ok = expr_evaluate(expr, bindings, &lists, &outcome, err);
    *result = ok && value_truth(outcome);
    arena_free(&lists);
    return ok;
}
