/* Recursive descent, with Python's precedence. Every function gives NULL on failure, and accepts NULL operands. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/chars.h"
#include "kernels/expr/expr.h"
#include "kernels/expr/lexer.h"
#include "kernels/expr/tree.h"

typedef struct {
    token next;
    const scope *names;
    int depth;
    arena *arena;
    error *err;
    bool failed; /* A token could not be read. The input then seems to end, and the first error stands. */
} parser;

typedef ARRAY(const expr *) operand_list;

typedef struct {
    const char *spelling;
    expr_kind kind;
    int precedence;
} binary_operator;

enum {
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_UNARY = 9
};

static const binary_operator binary_operators[] = {
    {"or", EXPR_OR, PRECEDENCE_OR},
    {"and", EXPR_AND, PRECEDENCE_AND},
    {"==", EXPR_EQUAL, PRECEDENCE_COMPARISON},
    {"!=", EXPR_NOT_EQUAL, PRECEDENCE_COMPARISON},
    {"<", EXPR_LESS, PRECEDENCE_COMPARISON},
    {"<=", EXPR_LESS_EQUAL, PRECEDENCE_COMPARISON},
    {">", EXPR_GREATER, PRECEDENCE_COMPARISON},
    {">=", EXPR_GREATER_EQUAL, PRECEDENCE_COMPARISON},
    {"in", EXPR_IN, PRECEDENCE_COMPARISON},
    {"not", EXPR_NOT, PRECEDENCE_COMPARISON}, /* The first word of "not in". */
    {"|", EXPR_BIT_OR, 3},
    {"^", EXPR_BIT_XOR, 4},
    {"&", EXPR_BIT_AND, 5},
    {"<<", EXPR_SHIFT_LEFT, 6},
    {">>", EXPR_SHIFT_RIGHT, 6},
    {"+", EXPR_ADD, 7},
    {"-", EXPR_SUBTRACT, 7},
    {"*", EXPR_MULTIPLY, 8},
    {"/", EXPR_DIVIDE, 8},
    {"//", EXPR_FLOOR_DIVIDE, 8},
    {"%", EXPR_MODULO, 8},
};

static const struct {
    const char *name;
    expr_kind kind;
    size_t fewest;
    size_t most;
} functions[] = {
    {"abs", EXPR_ABS, 1, 1},        {"cdiv", EXPR_CDIV, 2, 2},         {"float", EXPR_FLOAT, 1, 1},
    {"int", EXPR_INT, 1, 1},        {"len", EXPR_LEN, 1, 1},           {"list", EXPR_TO_LIST, 1, 1},
    {"max", EXPR_MAX, 1, SIZE_MAX}, {"min", EXPR_MIN, 1, SIZE_MAX},    {"range", EXPR_RANGE, 1, 3},
    {"sum", EXPR_SUM, 1, 1},        {"round_up", EXPR_ROUND_UP, 2, 2},
};

static const expr *parse_expression(parser *parser);
static const expr *parse_binary(parser *parser, int precedence);

static void advance(parser *parser) {
    if (!parser->failed &&
        !token_read(parser->next.start + parser->next.length, parser->arena, &parser->next, parser->err)) {
        parser->failed = true;
        parser->next = (token){.kind = TOKEN_END, .start = ""};
    }
}

static bool accept(parser *parser, const char *spelling) {
    bool found = token_is(&parser->next, spelling);
    if (found) {
        advance(parser);
    }
    return found;
}

static const expr *unexpected(parser *parser, const char *wanted) {
    const token *found = &parser->next;
    if (found->kind != TOKEN_END) {
        error_set(parser->err, ERROR_INVALID, "expected %s, found \"%.*s\"", wanted, found->length, found->start);
    } else if (!parser->failed) {
        error_set(parser->err, ERROR_INVALID, "expected %s, found the end", wanted);
    }
    return NULL;
}

static bool expect(parser *parser, const char *spelling) {
    return accept(parser, spelling) || unexpected(parser, spelling);
}

static const expr *make(parser *parser, expr_kind kind, const expr *const *operands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!operands[i]) {
            return NULL;
        }
    }
    return expr_fold(expr_node(kind, operands, count, parser->arena, parser->err), parser->arena, parser->err);
}

static const expr *make_unary(parser *parser, expr_kind kind, const expr *operand) {
    return make(parser, kind, &operand, 1);
}

static const expr *make_binary(parser *parser, expr_kind kind, const expr *left, const expr *right) {
    return make(parser, kind, (const expr *[]){left, right}, 2);
}

/* Runs a rule that can lead back to itself, so that the stack stays bounded. */
static const expr *nested(parser *state, const expr *(*rule)(parser *)) {
    if (state->depth >= EXPR_MAX_DEPTH) {
        error_set(state->err, ERROR_LIMIT, "the expression is nested more than %d deep", EXPR_MAX_DEPTH);
        return NULL;
    }
    state->depth++;
    const expr *result = rule(state);
    state->depth--;
    return result;
}

/* A comprehension names its variable after using it, at `after_for`. */
static const expr *parse_comprehension(parser *parser, const char *after_for) {
    token name;
    bool is_name = token_read(after_for, parser->arena, &name, parser->err) &&
                   (name.kind == TOKEN_WORD || error_set(parser->err, ERROR_INVALID, "expected a name after for"));
    const char *variable = is_name ? arena_copy(parser->arena, name.start, (size_t)name.length, parser->err) : NULL;
    const scope *outer = parser->names;
    const scope *inner = outer;
    size_t slot = 0;
    if (!variable || !scope_add_local(&inner, variable, &slot, parser->arena, parser->err)) {
        return NULL;
    }

    parser->names = inner;
    const expr *item = nested(parser, parse_expression);
    parser->names = outer;
    if (!item || !expect(parser, "for") || !expect(parser, variable) || !expect(parser, "in")) {
        return NULL;
    }
    const expr *list = parse_binary(parser, PRECEDENCE_OR);
    if (!list) {
        return NULL;
    }

    parser->names = inner;
    const expr *filter = accept(parser, "if") ? parse_binary(parser, PRECEDENCE_OR)
                                              : expr_constant(value_bool(true), parser->arena, parser->err);
    parser->names = outer;

    const expr *operands[] = {item, list, filter};
    expr *node = filter ? expr_node(EXPR_COMPREHENSION, operands, 3, parser->arena, parser->err) : NULL;
    if (node) {
        node->slot = slot;
        node->uses &= ~slot_range(slot, 1);
    }
    return expr_fold(node, parser->arena, parser->err);
}

/*
 * What stands between brackets, as the operands of a node of this kind. A comprehension is one operand, and so is
 * `(x)`: `is_sequence` says whether they are rather the items of a list.
 */
static bool parse_items(parser *parser, const char *closing, operand_list *items, bool *is_sequence) {
    const char *after_for = token_after_for(parser->next.start);
    if (after_for) {
        const expr *list = parse_comprehension(parser, after_for);
        *is_sequence = false;
        return list && array_push(items, list, parser->err) && expect(parser, closing);
    }

    bool comma = true;
    while (comma && !token_is(&parser->next, closing)) {
        const expr *item = parse_expression(parser);
        if (!item || !array_push(items, item, parser->err)) {
            return false;
        }
        comma = accept(parser, ",");
    }
    *is_sequence = comma || items->count > 1 || string_equal(closing, "]");
    return expect(parser, closing);
}

static const expr *parse_list(parser *parser, const char *closing) {
    operand_list items = {0};
    bool is_sequence = true;
    const expr *result = NULL;
    if (parse_items(parser, closing, &items, &is_sequence)) {
        result = is_sequence ? make(parser, EXPR_LIST, items.items, items.count) : items.items[0];
    }
    free(items.items);
    return result;
}

static const expr *parse_call(parser *parser, const char *name) {
    suggestion guess = {.wrong = name};
    size_t found = 0;
    for (; found < COUNT_OF(functions) && !string_equal(name, functions[found].name); found++) {
        suggestion_offer(&guess, functions[found].name);
    }
    if (found == COUNT_OF(functions)) {
        error_set(parser->err, ERROR_INVALID, "there is no function \"%s\"%s", name, guess.hint);
        return NULL;
    }

    operand_list items = {0};
    bool is_sequence = true;
    bool ok = parse_items(parser, ")", &items, &is_sequence);
    if (ok && (items.count < functions[found].fewest || items.count > functions[found].most)) {
        ok = error_set(parser->err, ERROR_INVALID, "%s() cannot take %zu arguments", name, items.count);
    }
    const expr *result = ok ? make(parser, functions[found].kind, items.items, items.count) : NULL;
    free(items.items);
    return result;
}

static const expr *parse_name(parser *parser) {
    size_t length = (size_t)parser->next.length;
    const char *name = arena_copy(parser->arena, parser->next.start, length, parser->err);
    if (!name) {
        return NULL;
    }
    advance(parser);
    if (accept(parser, "(")) {
        return parse_call(parser, name);
    }

    const expr *meaning = scope_find(parser->names, name, length);
    if (!meaning) {
        suggestion guess = {.wrong = name};
        for (const scope *known = parser->names; known; known = known->outer) {
            suggestion_offer(&guess, known->name);
        }
        error_set(parser->err, ERROR_INVALID, "\"%s\" is not defined here%s", name, guess.hint);
    }
    return meaning;
}

static const expr *parse_atom(parser *parser) {
    if (parser->next.kind == TOKEN_LITERAL) {
        const expr *constant = expr_constant(parser->next.literal, parser->arena, parser->err);
        advance(parser);
        return constant;
    }
    if (parser->next.kind == TOKEN_WORD) {
        return parse_name(parser);
    }
    if (accept(parser, "(")) {
        return parse_list(parser, ")");
    }
    return accept(parser, "[") ? parse_list(parser, "]") : unexpected(parser, "a value");
}

static const expr *parse_unary(parser *parser) {
    if (accept(parser, "-")) {
        return make_unary(parser, EXPR_NEGATE, nested(parser, parse_unary));
    }
    if (accept(parser, "+")) {
        const expr *operand = nested(parser, parse_unary);
        return make_binary(parser, EXPR_SUBTRACT, operand, expr_constant(value_int(0), parser->arena, parser->err));
    }
    if (accept(parser, "~")) {
        return make_unary(parser, EXPR_INVERT, nested(parser, parse_unary));
    }

    const expr *base = nested(parser, parse_atom);
    while (base && accept(parser, "[")) {
        const expr *index = nested(parser, parse_expression);
        base = index && expect(parser, "]") ? make_binary(parser, EXPR_INDEX, base, index) : NULL;
    }
    return base && accept(parser, "**") ? make_binary(parser, EXPR_POWER, base, nested(parser, parse_unary)) : base;
}

static const binary_operator *accept_operator(parser *parser, int precedence) {
    for (size_t i = 0; i < COUNT_OF(binary_operators); i++) {
        if (binary_operators[i].precedence == precedence && accept(parser, binary_operators[i].spelling)) {
            return &binary_operators[i];
        }
    }
    return NULL;
}

/* `not x`, or a chain of comparisons: `a < b < c` is `a < b and b < c`. */
static const expr *parse_comparison(parser *parser) {
    if (accept(parser, "not")) {
        return make_unary(parser, EXPR_NOT, nested(parser, parse_comparison));
    }

    const expr *left = parse_binary(parser, PRECEDENCE_COMPARISON + 1);
    const expr *chain = left;
    const binary_operator *found = NULL;
    for (bool first = true; chain && (found = accept_operator(parser, PRECEDENCE_COMPARISON)); first = false) {
        bool not_in = found->kind == EXPR_NOT;
        const expr *right = !not_in || expect(parser, "in") ? parse_binary(parser, PRECEDENCE_COMPARISON + 1) : NULL;
        const expr *link = make_binary(parser, not_in ? EXPR_IN : found->kind, left, right);
        link = not_in ? make_unary(parser, EXPR_NOT, link) : link;
        chain = first ? link : make_binary(parser, EXPR_AND, chain, link);
        left = right;
    }
    return chain;
}

static const expr *parse_binary(parser *parser, int precedence) {
    if (precedence == PRECEDENCE_COMPARISON) {
        return parse_comparison(parser);
    }
    if (precedence == PRECEDENCE_UNARY) {
        return parse_unary(parser);
    }

    const expr *left = parse_binary(parser, precedence + 1);
    const binary_operator *found = NULL;
    while (left && (found = accept_operator(parser, precedence))) {
        left = make_binary(parser, found->kind, left, parse_binary(parser, precedence + 1));
    }
    return left;
}

static const expr *parse_expression(parser *parser) {
    const expr *chosen = parse_binary(parser, PRECEDENCE_OR);
    if (!chosen || !accept(parser, "if")) {
        return chosen;
    }

    const expr *condition = parse_binary(parser, PRECEDENCE_OR);
    const expr *otherwise = condition && expect(parser, "else") ? nested(parser, parse_expression) : NULL;
    return make(parser, EXPR_CONDITIONAL, (const expr *[]){chosen, condition, otherwise}, 3);
}

const expr *expr_parse(const char *source, const scope *names, arena *arena, error *err) {
    if (strlen(source) > EXPR_MAX_BYTES) {
        error_set(err, ERROR_LIMIT, "the expression has more than %d bytes", EXPR_MAX_BYTES);
        return NULL;
    }

    parser parser = {.next = {.start = source}, .names = names, .arena = arena, .err = err};
    advance(&parser);

    const expr *result = parse_expression(&parser);
    if (result && (parser.failed || parser.next.kind != TOKEN_END)) {
        return unexpected(&parser, "an operator");
    }
    return result;
}
