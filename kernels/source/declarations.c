#include "kernels/source/declarations.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CONDITIONS = 64 /* Of nested #if in one declaration. */
};

/* What has been seen of one declaration, outside all brackets. */
typedef struct {
    declaration_list *list;
    int depth;
    int depths_at_if[MAX_CONDITIONS];
    size_t open_conditions;

    size_t words;
    bool has_parameters;
    bool has_assignment;
    bool is_const;
    bool is_constexpr;
    bool is_type;
    bool is_enum;
    bool is_nameless;
} scanner;

static cpp_token next_code(cpp_token at) {
    do {
        at = cpp_next(at);
    } while (at.kind == CPP_DIRECTIVE);
    return at;
}

static bool ends_line(cpp_token token) {
    cpp_token next = cpp_next(token);
    return next.kind == CPP_END || memchr(token.start, '\n', (size_t)(next.start - token.start));
}

/* Branches may each open the same brace, also those of an #if before the declaration. */
static void follow_directive(scanner *scanner, cpp_token directive) {
    cpp_token keyword = cpp_enter(directive);
    if (cpp_among(keyword, "if ifdef ifndef")) {
        scanner->depths_at_if[scanner->open_conditions++ % MAX_CONDITIONS] = scanner->depth;
    } else if (cpp_among(keyword, "else elif")) {
        size_t open = scanner->open_conditions;
        scanner->depth = open > 0 ? scanner->depths_at_if[(open - 1) % MAX_CONDITIONS] : 0;
    } else if (scanner->open_conditions > 0 && cpp_is(keyword, "endif")) {
        scanner->open_conditions--;
    }
}

static bool note_word(scanner *scanner, cpp_token previous, cpp_token word, error *err) {
    if (scanner->depth == 0 && !scanner->has_parameters && !scanner->has_assignment) {
        scanner->words++;
        scanner->is_const |= cpp_is(word, "const");
        scanner->is_constexpr |= cpp_among(word, "constexpr consteval concept");
        scanner->is_type |= cpp_among(word, "struct class union enum typedef using namespace");
        scanner->is_enum |= cpp_is(word, "enum");
        scanner->is_nameless |=
            cpp_among(word, "operator static_assert") || (cpp_is(previous, "using") && cpp_is(word, "namespace"));
    }

    cpp_token next = next_code(word);
    bool is_enumerator = scanner->is_enum && scanner->depth == 1;
    bool is_pointer_name = scanner->depth == 1 && cpp_is(previous, "*") && cpp_is(next, ")");
    bool is_owner = cpp_is(next, "::") && cpp_among(next_code(next_code(next)), "( =");
    bool ends_declarator = cpp_among(next, "( = ; , [ { : < final") || is_owner;
    bool may_be_name = scanner->depth == 0 && (!scanner->has_assignment || cpp_is(previous, ","));
    bool is_name = is_enumerator || is_pointer_name || (may_be_name && ends_declarator);
    return !is_name || cpp_among(word, CPP_ATTRIBUTES) || array_push(&scanner->list->names, word, err);
}

static void note_symbol(scanner *scanner, cpp_token previous, cpp_token symbol) {
    if (scanner->depth == 0 && !scanner->has_assignment) {
        scanner->has_parameters |= cpp_is(symbol, "(") && !cpp_among(previous, CPP_ATTRIBUTES);
        scanner->has_assignment |= cpp_is(symbol, "=") && !scanner->is_nameless;
    }
    scanner->depth += cpp_among(symbol, "( [ {") - cpp_among(symbol, ") ] }");
}

/* NAME(...) on lines of its own, with no type before it and no body after it. */
static bool ends_lone_macro(const scanner *scanner, cpp_token at) {
    cpp_token next = next_code(at);
    return cpp_is(at, ")") && scanner->words == 1 && scanner->has_parameters && !cpp_among(next, "{ :") &&
           (cpp_is(next, ";") || ends_line(at));
}

/* A constructor's initialisers may have braces too. */
static bool ends_function(const scanner *scanner, cpp_token at) {
    return cpp_is(at, "}") && scanner->has_parameters && !scanner->has_assignment &&
           !cpp_among(next_code(at), "{ , catch");
}

static declaration_kind kind_of(const scanner *scanner, cpp_token first) {
    if (scanner->is_nameless) {
        return DECLARATION_NAMELESS;
    }
    if (scanner->is_type && (!scanner->has_parameters || cpp_among(first, "typedef using"))) {
        return DECLARATION_TYPE;
    }
    if (scanner->is_constexpr || (scanner->is_const && !scanner->has_parameters)) {
        return DECLARATION_CONSTANT;
    }
    return scanner->has_parameters ? DECLARATION_FUNCTION : DECLARATION_VARIABLE;
}

/* A comparison, as in enable_if_t<N < 4>, leaves the brackets unbalanced. The head then most likely ends its line. */
static cpp_token end_of_template_head(cpp_token opening) {
    cpp_token closing = cpp_closing(opening);
    for (cpp_token at = opening; closing.kind == CPP_END && at.kind != CPP_END && !cpp_is(at, ";"); at = cpp_next(at)) {
        closing = cpp_is(at, ">") && ends_line(at) ? at : closing;
    }
    return closing.kind == CPP_END ? opening : closing;
}

/* Moves *last from the declaration's first token to its last. */
static bool read_declaration(declaration_list *list, cpp_token *last, error *err) {
    scanner scanner = {.list = list};
    declaration added = {.first = *last, .first_name = list->names.count};
    cpp_token previous = {0};

    for (cpp_token at = *last; at.kind != CPP_END && !(scanner.depth == 0 && cpp_is(at, "}")); at = cpp_next(at)) {
        if (at.kind == CPP_DIRECTIVE) {
            follow_directive(&scanner, at);
            continue;
        }
        if (scanner.depth == 0 && cpp_is(previous, "template") && cpp_is(at, "<")) {
            at = end_of_template_head(at);
        } else if (at.kind == CPP_WORD) {
            TRY(note_word(&scanner, previous, at, err));
        } else {
            note_symbol(&scanner, previous, at);
        }
        previous = *last = at;

        bool is_macro = scanner.depth == 0 && ends_lone_macro(&scanner, at);
        scanner.is_nameless |= is_macro;
        if (scanner.depth <= 0 && (is_macro || cpp_is(at, ";") || ends_function(&scanner, at))) {
            break;
        }
    }

    added.kind = kind_of(&scanner, added.first);
    added.end = cpp_end(*last);
    added.name_count = list->names.count - added.first_name;
    return array_push(&list->found, added, err);
}

/* The { of `namespace a::b {` or `extern "C" {`, or an empty token. */
static cpp_token opening_of_scope(cpp_token first) {
    cpp_token at = cpp_is(first, "inline") ? cpp_next(first) : first;
    if (cpp_is(at, "namespace")) {
        while (at.kind == CPP_WORD || cpp_is(at, "::")) {
            at = cpp_next(at);
        }
    } else if (cpp_is(at, "extern") && cpp_next(at).kind == CPP_LITERAL) {
        at = cpp_next(cpp_next(at));
    }
    return cpp_is(at, "{") && at.start != first.start ? at : (cpp_token){0};
}

bool declarations_read(const char *content, declaration_list *list, error *err) {
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; at = cpp_next(at)) {
        cpp_token opening = opening_of_scope(at);
        if (opening.length > 0) {
            at = opening;
        } else if (at.kind != CPP_DIRECTIVE && !cpp_among(at, "} ;")) {
            TRY(read_declaration(list, &at, err));
        }
    }
    return true;
}

void declarations_free(declaration_list *list) {
    free(list->found.items);
    free(list->names.items);
}
