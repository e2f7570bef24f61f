#include "kernels/source/outline.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_DEPTH = 128,       /* Of braces and of #if. What lies deeper is passed over. */
    MAX_VALUE_TOKENS = 256 /* Nobody tunes a longer initialiser. */
};

/* What has been seen of the current declaration or statement. */
typedef struct {
    int parentheses;
    bool is_constant; /* It has `const` or `constexpr`. */
    bool has_call;    /* It has parentheses that are no attribute's. */
    bool has_assignment;
    bool has_declarator; /* So a comma brings another. */
    bool is_kernel;
    bool has_execution_space;
    bool is_enum;
    bool is_scope;   /* A namespace or a class. */
    bool is_settled; /* Its name is final: base classes, initialisers or a return type follow. */
    const char *start;
    cpp_token path; /* The latest word, with the scopes that qualify it. */
    cpp_token name;
    cpp_token qualifier; /* Of a function's name: the `a::b` of `void a::b::f()`. */
    cpp_token template_opening;
    cpp_token opening;
} statement;

typedef struct {
    const char *scope;
    bool is_enum;
    bool in_function;
    size_t function; /* 1 + its position in the outline, or 0. */
    int parentheses; /* Open around the block, as around a lambda that is an argument. */
} block;

typedef struct {
    size_t block_depth; /* At the #if, to which each other branch goes back. */
    bool is_conditional;
    cpp_token when;
    cpp_token unless;
} condition;

typedef struct {
    outline *result;
    statement statement;
    block blocks[MAX_DEPTH];
    size_t block_depth;
    condition conditions[MAX_DEPTH];
    size_t condition_depth;
    error *err;
} walker;

static block *current_block(walker *walker) {
    return &walker->blocks[walker->block_depth < MAX_DEPTH ? walker->block_depth : MAX_DEPTH - 1];
}

static condition *current_condition(walker *walker) {
    return &walker->conditions[walker->condition_depth < MAX_DEPTH ? walker->condition_depth : MAX_DEPTH - 1];
}

static bool add_constant(walker *walker, constant_kind kind, cpp_token name, const char *value, const char *value_end) {
    const condition *around = current_condition(walker);
    constant_definition added = {
        .kind = kind,
        .name = name,
        .scope = current_block(walker)->scope,
        .value = value,
        .value_length = (size_t)(value_end - value),
        .is_conditional = around->is_conditional,
        .when = around->when,
        .unless = around->unless,
    };
    return array_push(&walker->result->constants, added, walker->err);
}

static bool add_macro(walker *walker, cpp_token name) {
    if (name.kind != CPP_WORD || *cpp_end(name) == '(') {
        return true;
    }
    cpp_token first = cpp_next(name);
    const char *end = cpp_end(name);
    for (cpp_token at = first; at.kind != CPP_END; at = cpp_next(at)) {
        end = cpp_end(at);
    }
    return add_constant(walker, CONSTANT_MACRO, name, first.kind == CPP_END ? end : first.start, end);
}

/* The X of `#ifdef X`, or of an #if or #elif that opens with `defined X`. Else an empty token. */
static cpp_token required_macro(cpp_token keyword) {
    cpp_token at = cpp_next(keyword);
    if (cpp_is(at, "defined")) {
        return cpp_is(cpp_next(at), "(") ? cpp_next(cpp_next(at)) : cpp_next(at);
    }
    return cpp_is(keyword, "ifdef") ? at : (cpp_token){0};
}

/* `#ifndef X` and then `#define X`, which guards a header or gives a default, holds unless the caller steps in. */
static void open_condition(walker *walker, cpp_token directive) {
    cpp_token keyword = cpp_enter(directive);
    cpp_token tested = cpp_is(keyword, "ifndef") ? cpp_next(keyword) : (cpp_token){0};
    cpp_token following = cpp_next(directive);
    bool is_guard = tested.length > 0 && following.kind == CPP_DIRECTIVE && cpp_is(cpp_enter(following), "define") &&
                    cpp_equal(cpp_next(cpp_enter(following)), tested);

    condition own = {.is_conditional = true, .when = required_macro(keyword), .unless = tested};
    condition opened = is_guard ? *current_condition(walker) : own;
    opened.block_depth = walker->block_depth;
    walker->condition_depth++;
    *current_condition(walker) = opened;
}

static bool visit_directive(walker *walker, cpp_token directive) {
    cpp_token keyword = cpp_enter(directive);
    if (cpp_among(keyword, "if ifdef ifndef")) {
        open_condition(walker, directive);
    } else if (walker->condition_depth > 0 && cpp_among(keyword, "else elif")) {
        walker->block_depth = current_condition(walker)->block_depth;
        *current_condition(walker) =
            (condition){walker->block_depth, .is_conditional = true, .when = required_macro(keyword)};
    } else if (walker->condition_depth > 0 && cpp_is(keyword, "endif")) {
        walker->condition_depth--;
    }
    return !cpp_is(keyword, "define") || add_macro(walker, cpp_next(keyword));
}

static const char *scope_inside(walker *walker, const char *outer, cpp_token name) {
    text scope = {0};
    text_printf(&scope, "%s%.*s::", outer, (int)name.length, name.start);
    const char *kept =
        text_check(&scope, walker->err) ? arena_string(&walker->result->memory, scope.data, walker->err) : NULL;
    text_free(&scope);
    return kept;
}

static bool open_block(walker *walker, cpp_token brace) {
    const statement *head = &walker->statement;
    block opened = *current_block(walker);
    opened.is_enum = head->is_enum && !head->has_call;
    opened.parentheses = head->parentheses;

    bool may_name = !opened.in_function && !head->has_assignment && walker->block_depth < MAX_DEPTH;
    bool is_function = may_name && head->has_call;
    if (is_function && head->qualifier.length > 0) {
        TRY(opened.scope = scope_inside(walker, opened.scope, head->qualifier));
    }
    if (is_function) {
        function_definition added = {
            .name = head->name,
            .scope = opened.scope,
            .start = head->start,
            .declarator = head->qualifier.length > 0 ? head->qualifier.start : head->name.start,
            .template_opening = head->template_opening,
            .opening = head->opening,
            .body = brace,
            .is_kernel = head->is_kernel,
            .has_execution_space = head->has_execution_space,
        };
        TRY(array_push(&walker->result->functions, added, walker->err));
        opened.function = walker->result->functions.count;
    }
    if ((is_function || (may_name && head->is_scope)) && head->name.length > 0) {
        TRY(opened.scope = scope_inside(walker, opened.scope, head->name));
    }
    opened.in_function |= is_function;

    walker->block_depth++;
    *current_block(walker) = opened;
    walker->statement = (statement){0};
    return true;
}

static void close_block(walker *walker) {
    walker->statement = (statement){.parentheses = current_block(walker)->parentheses};
    walker->block_depth -= walker->block_depth > 0;
}

/* A comma that parts template arguments, as in `most<1, 2>`, is not followed by another declarator. */
static bool ends_value(cpp_token at, bool in_enum) {
    if (!cpp_is(at, ",")) {
        return cpp_among(at, "; }");
    }
    cpp_token name = cpp_next(at);
    return in_enum || (name.kind == CPP_WORD && cpp_among(cpp_next(name), "= {"));
}

/* The last token of the initialiser after an = or a {. It is the opening itself unless that is a plain expression. */
static cpp_token last_of_value(cpp_token opening, bool in_enum) {
    cpp_token last = opening;
    int depth = 0;
    cpp_token at = cpp_next(opening);
    for (int count = 0; depth > 0 || !ends_value(at, in_enum); at = cpp_next(at), count++) {
        if (at.kind == CPP_END || at.kind == CPP_DIRECTIVE || cpp_is(at, ";") || count > MAX_VALUE_TOKENS) {
            return opening;
        }
        depth += cpp_among(at, "( [ {") - cpp_among(at, ") ] }");
        last = at;
    }
    return last;
}

/* The number of `cute::Int<128>{}`, or an empty token. */
static cpp_token number_in_type(cpp_token first, cpp_token last) {
    cpp_token at = first;
    while (at.kind == CPP_WORD || cpp_is(at, "::")) {
        at = cpp_next(at);
    }
    cpp_token number = cpp_next(at);
    cpp_token closing = cpp_next(number);
    cpp_token empty = cpp_next(closing);
    bool fits = cpp_is(at, "<") && number.kind == CPP_NUMBER && cpp_is(closing, ">") && cpp_is(empty, "{");
    return fits && cpp_next(empty).start == last.start ? number : (cpp_token){0};
}

/* If *at is the name in a constant's definition, adds that, and moves *at to its end. */
static bool visit_declarator(walker *walker, cpp_token previous, cpp_token *at) {
    statement *head = &walker->statement;
    bool in_enum = current_block(walker)->is_enum;
    cpp_token opening = cpp_next(*at);
    bool is_braced = cpp_is(opening, "{") && head->is_constant && !head->is_scope && !head->is_enum;
    bool follows_type = !head->has_declarator && (previous.kind == CPP_WORD || cpp_is(previous, ">"));
    bool follows_sibling = cpp_is(previous, ",") && head->has_declarator;
    if (!(cpp_is(opening, "=") || is_braced) || head->has_call || !(follows_type || follows_sibling || in_enum)) {
        return true;
    }

    cpp_token first = cpp_next(opening);
    cpp_token last = last_of_value(opening, in_enum);
    cpp_token number = number_in_type(first, last);
    bool is_type = cpp_is(previous, "using");
    if (last.start == opening.start || !(head->is_constant || in_enum || is_type || number.length > 0)) {
        return true;
    }

    cpp_token name = *at;
    head->has_declarator = true;
    *at = is_braced ? cpp_next(last) : last;
    if (number.length > 0) {
        return add_constant(walker, CONSTANT_VARIABLE, name, number.start, cpp_end(number));
    }
    return add_constant(walker, is_type ? CONSTANT_TYPE : CONSTANT_VARIABLE, name, first.start, cpp_end(last));
}

/* Of `typedef unsigned long size;`. One with a body, an array, a function or several names is passed over. */
static bool visit_typedef(walker *walker, cpp_token *at) {
    cpp_token first = cpp_next(*at);
    cpp_token last = first;
    cpp_token name = cpp_next(first);
    for (int count = 0; !cpp_is(cpp_next(name), ";"); count++) {
        last = cpp_is(name, "<") ? cpp_closing(name) : name;
        if (last.kind == CPP_END || last.kind == CPP_DIRECTIVE || cpp_among(last, "; , ( [ {") ||
            count > MAX_VALUE_TOKENS) {
            return true;
        }
        name = cpp_next(last);
    }
    if (first.kind != CPP_WORD || name.kind != CPP_WORD) {
        return true;
    }
    *at = name;
    return add_constant(walker, CONSTANT_TYPE, name, first.start, cpp_end(last));
}

/* Follows the `a::b::` before a word. */
static void follow_qualifier(statement *head, cpp_token previous, cpp_token word) {
    if (cpp_is(previous, "::") && head->path.length > 0 && cpp_end(head->path) == previous.start) {
        head->path.length = (size_t)(cpp_end(word) - head->path.start);
    } else {
        head->path = word;
    }
}

static void visit_word(statement *head, cpp_token previous, cpp_token word) {
    head->is_constant |= cpp_among(word, "const constexpr");
    head->is_kernel |= cpp_is(word, "__global__");
    head->has_execution_space |= cpp_among(word, "__global__ __device__ __host__");
    head->is_enum |= cpp_is(word, "enum");
    follow_qualifier(head, previous, word);

    bool may_name = head->is_scope && !head->has_call && !head->is_settled && !cpp_is(word, "final");
    if (may_name && cpp_is(previous, "::") && head->name.length > 0) {
        head->name.length = (size_t)(cpp_end(word) - head->name.start); /* namespace a::b */
    } else if (may_name) {
        head->name = word;
    }
    head->is_scope |= cpp_among(word, "namespace struct class union");
}

static cpp_token qualifier_of(cpp_token path, cpp_token name) {
    const char *colons = name.length > 0 && path.start ? memrchr(path.start, ':', path.length) : NULL;
    path.length = colons ? (size_t)(colons - 1 - path.start) : 0;
    return path;
}

/* A function's name stands before its last parentheses: earlier ones belong to macros. */
static void visit_symbol(statement *head, cpp_token previous, cpp_token symbol) {
    if (cpp_is(symbol, "(") && !cpp_among(previous, CPP_ATTRIBUTES) && !head->is_settled) {
        head->has_call = true;
        head->name = previous.kind == CPP_WORD ? previous : (cpp_token){0};
        head->qualifier = qualifier_of(head->path, head->name);
        head->opening = symbol;
    }
    head->has_assignment |= cpp_is(symbol, "=") && !cpp_is(previous, "operator");
    head->is_settled |= cpp_among(symbol, ": ->") && (head->has_call || head->is_scope);
    head->is_settled |= cpp_is(symbol, "<") && head->is_scope && !head->has_call;
}

/* May move *at on, past what it has dealt with. */
static bool visit(walker *walker, cpp_token previous, cpp_token *at) {
    statement *head = &walker->statement;
    if (!head->start || (previous.kind == CPP_LITERAL && head->parentheses == 0 && !head->has_call)) {
        head->start = at->start;
    }
    if (cpp_is(*at, "{")) {
        return open_block(walker, *at);
    }

    if (cpp_is(*at, "}")) {
        close_block(walker);
    } else if (cpp_is(*at, "<<<") && current_block(walker)->function > 0) {
        walker->result->functions.items[current_block(walker)->function - 1].launches = true;
    } else if (head->parentheses > 0) {
        head->parentheses += cpp_is(*at, "(") - cpp_is(*at, ")");
    } else if (cpp_is(*at, ";") || (cpp_is(*at, ":") && cpp_among(previous, "public protected private"))) {
        *head = (statement){0};
    } else if (cpp_is(previous, "template") && cpp_is(*at, "<") && cpp_closing(*at).kind != CPP_END) {
        head->template_opening = *at;
        head->start = NULL;
        *at = cpp_closing(*at);
    } else if (cpp_is(*at, "typedef")) {
        return visit_typedef(walker, at);
    } else if (at->kind == CPP_WORD) {
        visit_word(head, previous, *at);
        return visit_declarator(walker, previous, at);
    } else {
        visit_symbol(head, previous, *at);
        head->parentheses += cpp_is(*at, "(");
    }
    return true;
}

bool outline_read(const char *content, outline *result, error *err) {
    *result = (outline){0};
    walker walker = {.result = result, .blocks[0].scope = "", .err = err};
    cpp_token previous = {0};
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; at = cpp_next(at)) {
        if (at.kind == CPP_DIRECTIVE) {
            TRY(visit_directive(&walker, at));
        } else {
            TRY(visit(&walker, previous, &at));
            previous = at;
        }
    }
    return true;
}

void outline_free(outline *outline) {
    arena_free(&outline->memory);
    free(outline->constants.items);
    free(outline->functions.items);
}
