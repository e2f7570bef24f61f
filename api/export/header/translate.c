#include "api/export/header/translate.h"

#include "api/export/header/spelling.h"
#include "base/chars.h"
#include "kernels/expr/tree.h"
#include "kernels/model/problem.h"

/* Lists are written out, as nested calls, and compilers follow only so many. */
enum {
    MAX_ITEMS = 4096,
    MAX_CHAIN = 128,
    MAX_CODE_BYTES = 1 << 24,
    MAX_STEPS = 1 << 20
};

_Static_assert(EXPR_MAX_LIST == 1048576, "tuner_in_range of arithmetic.h has this limit too");

/* What an expression comes to: C code for one value, or a list of terms, which may depend on a condition. */
typedef struct term {
    enum {
        TERM_SCALAR,
        TERM_LIST,
        TERM_EITHER
    } kind;
    const char *code;          /* Of the scalar, or of the condition. */
    const struct term **items; /* Of the list, or the two outcomes. */
    size_t count;
    const value *known; /* When it is the same for every query. */
} term;

/* A failure is remembered, and yields `invalid`, so that terms combine without checks. */
typedef struct {
    const family *family;
    bindings bindings;
    slot_set unknown;
    const term *variables[EXPR_SLOT_COUNT]; /* Of the comprehensions under way. */
    arena *arena;
    size_t code_bytes;
    size_t steps;
    bool failed;
    error *err;
} translator;

static const term invalid = {.code = "tuner_invalid()"};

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

static const term *refuse(translator *translator, const char *reason) {
    if (!translator->failed) {
        error_set(translator->err, ERROR_LIMIT, "%s", reason);
    }
    translator->failed = true;
    return &invalid;
}

static void *allocate(translator *translator, size_t count, size_t size) {
    void *memory = translator->failed ? NULL : arena_allocate(translator->arena, count, size, translator->err);
    translator->failed = !memory;
    return memory;
}

static const term *keep(translator *translator, term made) {
    term *kept = allocate(translator, 1, sizeof *kept);
    if (!kept) {
        return &invalid;
    }
    *kept = made;
    return kept;
}

/* Releases the text. */
static const term *scalar(translator *translator, text *code, const value *known) {
    translator->code_bytes += code->length;
    if (code->failed || translator->code_bytes > MAX_CODE_BYTES) {
        refuse(translator, "its translation is too long");
    }
    char *kept = allocate(translator, code->length + 1, 1);
    if (kept) {
        string_copy(kept, code->length + 1, code->data);
    }
    text_free(code);
    return keep(translator, (term){.code = kept, .known = known});
}

/* tuner_FUNCTION(operands...) */
static const term *call(translator *translator, const char *function, const term *const *operands, size_t count) {
    text code = {0};
    text_printf(&code, "tuner_%s(", function);
    for (size_t i = 0; i < count; i++) {
        if (operands[i]->kind != TERM_SCALAR) {
            refuse(translator, "it compares or tests whole lists that depend on the shape or the GPU");
            break;
        }
        text_printf(&code, "%s%s", i > 0 ? ", " : "", operands[i]->code);
    }
    text_append(&code, ")");
    return scalar(translator, &code, NULL);
}

#define CALL(translator, function, ...)                                                                                \
    call(translator, function, (const term *[]){__VA_ARGS__}, COUNT_OF(((const term *[]){__VA_ARGS__})))

static const term **new_items(translator *translator, size_t count) {
    if (count > MAX_ITEMS) {
        refuse(translator, "it combines the shape or the GPU with a list of more than 4096 items");
    }
    return allocate(translator, count, sizeof(term *));
}

static const term *list_of(translator *translator, const term **items, size_t count) {
    return keep(translator, (term){.kind = TERM_LIST, .items = items, .count = count});
}

static const term *constant(translator *translator, value known) {
    value *kept = allocate(translator, 1, sizeof *kept);
    if (!kept || ++translator->steps > MAX_STEPS) {
        return refuse(translator, "its translation is too long");
    }
    *kept = known;

    if (known.kind == VALUE_LIST) {
        const term **items = new_items(translator, known.count);
        for (uint32_t i = 0; items && i < known.count; i++) {
            items[i] = constant(translator, known.items[i]);
        }
        return keep(translator, (term){TERM_LIST, NULL, items, known.count, kept});
    }

    text code = {0};
    if (known.kind == VALUE_STRING) {
        text_append(&code, "tuner_string(");
        spell_string(known.string, &code);
    } else if (known.kind == VALUE_FLOAT) {
        text_printf(&code, "tuner_real(%s", string_from_double(known.real).text);
    } else {
        text_append(&code, "tuner_int(");
        spell_integer(known.integer, &code);
    }
    text_append(&code, ")");
    return scalar(translator, &code, kept);
}

static const term *integer(translator *translator, size_t number) {
    return constant(translator, value_int((int64_t)number));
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
        return scalar(translator, &code, NULL);
    }

    if (slot >= EXPR_FIRST_LOCAL) {
        text_printf(&code, "tuner_local_%zu", slot);
        return scalar(translator, &code, NULL);
    }

    size_t index = slot - SLOT_FIRST_DIMENSION;
    const dimension *dimension = &translator->family->dimensions[index];
    if (!dimension->choices) {
        text_printf(&code, "tuner_int(shape[%zu])", index);
        return scalar(translator, &code, NULL);
    }
    text_append(&code, "tuner_string(");
    for (size_t i = 0; i + 1 < dimension->choice_count; i++) {
        text_printf(&code, "shape[%zu] == %zu ? \"%s\" : ", index, i, dimension->choices[i]);
    }
    text_printf(&code, "\"%s\")", dimension->choices[dimension->choice_count - 1]);
    return scalar(translator, &code, NULL);
}

static const term *choose(translator *translator, const term *condition, const term *then, const term *otherwise) {
    if (condition->kind != TERM_SCALAR || (then->kind == TERM_SCALAR && otherwise->kind == TERM_SCALAR)) {
        return CALL(translator, "if", condition, then, otherwise);
    }
    const term **outcomes = new_items(translator, 2);
    if (outcomes) {
        outcomes[0] = then;
        outcomes[1] = otherwise;
    }
    return keep(translator, (term){TERM_EITHER, condition->code, outcomes, 2, NULL});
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
        return CALL(translator, count ? "equal" : "after", wanted, count ? items[0] : integer(translator, 0));
    }
    return CALL(translator, "or", test_membership(translator, wanted, items, count / 2),
                test_membership(translator, wanted, items + count / 2, count - count / 2));
}

static const term *select_item(translator *translator, const term *list, const term *index) {
    const term *position = CALL(translator, "need_int", index);
    const term *result = &invalid;
    for (size_t i = list->count; i-- > 0;) {
        const term *positions[] = {integer(translator, i),
                                   constant(translator, value_int((int64_t)i - (int64_t)list->count))};
        result = CALL(translator, "if", test_membership(translator, position, positions, 2), list->items[i], result);
    }
    return result;
}

static const term *reduce(translator *translator, expr_kind kind, const term *list) {
    if (kind != EXPR_SUM && list->count == 0) {
        return &invalid;
    }
    const term *result = kind == EXPR_SUM ? integer(translator, 0) : list->items[0];
    for (size_t i = kind != EXPR_SUM; i < list->count; i++) {
        result = CALL(translator, functions[kind], result, list->items[i]);
    }
    return result;
}

static void bind_variable(translator *translator, size_t slot, const term *item) {
    translator->variables[slot] = item;
    translator->unknown &= ~slot_range(slot, 1);
    if (item && item->known) {
        translator->bindings.slots[slot] = *item->known;
    } else if (item) {
        translator->unknown |= slot_range(slot, 1);
    }
}

static const term *unroll_comprehension(translator *translator, const expr *node, const term *list) {
    const term *outer = translator->variables[node->slot];
    const term **items = new_items(translator, list->count);
    size_t count = 0;
    for (size_t i = 0; items && i < list->count; i++) {
        bind_variable(translator, node->slot, list->items[i]);
        const term *wanted = translate(translator, node->operands[2]);
        if (!wanted->known) {
            refuse(translator, "the length of a list depends on the shape or the GPU");
        } else if (value_truth(*wanted->known)) {
            items[count++] = translate(translator, node->operands[0]);
        }
    }
    bind_variable(translator, node->slot, outer);

    const term *result = list_of(translator, items, count);
    return list->known ? result
                       : choose(translator, after_items(translator, list, integer(translator, 1)), result, &invalid);
}

/* Applies `node` to the list among its operands; `other` is the operand of `in` or the index. */
static const term *use_list(translator *translator, const expr *node, const term *list, const term *other) {
    if (list->kind == TERM_SCALAR) {
        return &invalid;
    }
    if (list->kind == TERM_EITHER) {
        return choose(translator, &(term){.code = list->code}, use_list(translator, node, list->items[0], other),
                      use_list(translator, node, list->items[1], other));
    }
    if (list->count > MAX_CHAIN && !(node->kind == EXPR_IN && list->known)) {
        return refuse(translator,
                      "it computes with a list of more than 128 items that depends on the shape or the GPU");
    }

    switch (node->kind) {
    case EXPR_COMPREHENSION:
        return unroll_comprehension(translator, node, list);
    case EXPR_IN:
        return after_items(translator, list, test_membership(translator, other, list->items, list->count));
    case EXPR_INDEX:
        return after_items(translator, list, select_item(translator, list, other));
    case EXPR_LEN:
        return after_items(translator, list, integer(translator, list->count));
    case EXPR_TO_LIST:
        return list;
    default:
        return reduce(translator, node->kind, list);
    }
}

static const term *translate_operands(translator *translator, const expr *node) {
    const term **items = new_items(translator, node->operand_count);
    for (size_t i = 0; items && i < node->operand_count; i++) {
        items[i] = translate(translator, node->operands[i]);
    }
    return list_of(translator, items, node->operand_count);
}

static const term *translate_in(translator *translator, const expr *node) {
    const term *wanted = translate(translator, node->operands[0]);
    const expr *range = node->operands[1];
    if (range->kind != EXPR_RANGE) {
        return use_list(translator, node, translate(translator, range), wanted);
    }

    const term *operands[] = {wanted, integer(translator, 0), &invalid, integer(translator, 1)};
    for (size_t i = 0; i < range->operand_count; i++) {
        operands[range->operand_count == 1 ? 2 : i + 1] = translate(translator, range->operands[i]);
    }
    return call(translator, "in_range", operands, COUNT_OF(operands));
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
    const term **items = new_items(translator, a->count + b->count);
    for (size_t i = 0; items && i < a->count + b->count; i++) {
        items[i] = i < a->count ? a->items[i] : b->items[i - a->count];
    }
    return list_of(translator, items, a->count + b->count);
}

static const term *translate_operator(translator *translator, const expr *node) {
    const term *operands = translate_operands(translator, node);
    const term **items = operands->items;
    if (!items || translator->failed) {
        return &invalid;
    }
    if (items[0] == &invalid || items[operands->count - 1] == &invalid) {
        return &invalid; /* Even beside a list, which no call could take. */
    }
    if (node->kind == EXPR_ADD && items[0]->kind == TERM_LIST && items[1]->kind == TERM_LIST) {
        return join_lists(translator, items[0], items[1]);
    }
    return call(translator, functions[node->kind], items, operands->count);
}

static const term *translate(translator *translator, const expr *node) {
    if (translator->failed || ++translator->steps > MAX_STEPS) {
        return refuse(translator, "its translation is too long");
    }
    if (!(node->uses & translator->unknown)) {
        value known;
        error ignored;
        bool valid = expr_evaluate(node, &translator->bindings, translator->arena, &known, &ignored);
        return valid ? constant(translator, known) : &invalid;
    }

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
        return refuse(translator, "the length of a list depends on the shape or the GPU");
    case EXPR_COMPREHENSION:
        return use_list(translator, node, translate(translator, node->operands[1]), &invalid);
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
                        &invalid);
    default:
        return translate_operator(translator, node);
    }
}

bool translate_constraint(const family *family, const config *config, const expr *condition, arena *arena,
                          translation *result, error *err) {
    translator translator = {
        .family = family, .unknown = slot_range(0, SLOT_FIRST_PARAMETER), .arena = arena, .err = err};
    problem_bind(&(problem){.family = family}, config, &translator.bindings);

    const term *whole = translate(&translator, condition);
    if (!whole->known && whole->kind != TERM_SCALAR) {
        refuse(&translator, "it tests a whole list that depends on the shape or the GPU");
    }
    bool settled = whole->known || whole == &invalid;
    *result = (translation){settled ? NULL : whole->code, whole->known && value_truth(*whole->known)};
    return !translator.failed;
}

bool translate_value(const family *family, const config *config, const expr *formula, slot_set locals, arena *arena,
                     const char **code, error *err) {
    slot_set question = slot_range(0, SLOT_ELEMENT_INDEX) | slot_range(SLOT_FIRST_DIMENSION, FAMILY_MAX_DIMENSIONS);
    translator translator = {.family = family, .unknown = question | locals, .arena = arena, .err = err};
    problem_bind(&(problem){.family = family}, config, &translator.bindings);

    const term *whole = translate(&translator, formula);
    if (whole->kind != TERM_SCALAR) {
        refuse(&translator, "it is a list");
    }
    *code = whole->code;
    return !translator.failed;
}
