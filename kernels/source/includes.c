#include "kernels/source/includes.h"

#include <string.h>

#include "base/chars.h"

static const char *after_blanks(const char *at) {
    return at + strspn(at, " \t");
}

static const char *operand_of(const char *line, const char *directive) {
    const char *hash = after_blanks(line);
    if (*hash != '#' || !string_starts_with(after_blanks(hash + 1), directive)) {
        return NULL;
    }
    const char *word = after_blanks(hash + 1);
    return after_blanks(word + string_word_length(word));
}

const char *include_operand(const char *line) {
    const char *operand = operand_of(line, "include");
    return operand && string_starts_with(operand, "/*") ? operand + strcspn(operand, "\"<\n") : operand;
}

bool header_name_read(const char *at, header_name *result) {
    if (*at != '"' && *at != '<') {
        return false;
    }
    *result = (header_name){at + 1, strcspn(at + 1, *at == '"' ? "\"\n" : ">\n"), *at == '"'};
    return result->start[result->length] && result->start[result->length] != '\n';
}

const char *has_include_find(const char *at, const char *end, header_name *name, const char **after) {
    const char word[] = "__has_include";
    for (; (at = memmem(at, (size_t)(end - at), word, strlen(word))); at += strlen(word)) {
        const char *opening = after_blanks(at + strlen(word));
        if (*opening == '(' && header_name_read(after_blanks(opening + 1), name)) {
            const char *closing = after_blanks(name->start + name->length + 1);
            if (*closing == ')') {
                *after = closing + 1;
                return at;
            }
        }
    }
    return NULL;
}

/* `definition` is the macro's name, then `separators`, then its value. */
static void add_definition(header_macro *search, const char *definition, const char *separators) {
    size_t length = string_word_length(definition);
    header_name name;
    if (length != search->macro_length || memcmp(definition, search->macro, length) != 0 ||
        !header_name_read(definition + length + strspn(definition + length, separators), &name)) {
        return;
    }
    if (search->count == 0) {
        search->first = name;
        search->count = 1;
    } else if (name.length != search->first.length || memcmp(name.start, search->first.start, name.length) != 0) {
        search->count = 2;
    }
}

void header_macro_add_option(header_macro *search, const char *option) {
    if (string_starts_with(option, "-D")) {
        add_definition(search, option + strlen("-D"), "=");
    }
}

void header_macro_add_file(header_macro *search, const char *content) {
    for (const char *line = string_after_bom(content); *line; line += *line == '\n') {
        const char *definition = operand_of(line, "define");
        if (definition) {
            add_definition(search, definition, " \t");
        }
        line = strchrnul(line, '\n');
    }
}
