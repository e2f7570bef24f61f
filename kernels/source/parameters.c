#include "kernels/source/parameters.h"

#include <stdio.h>
#include <string.h>

#include "base/chars.h"

#define QUALIFIERS "const volatile struct enum register __restrict__ __restrict restrict __grid_constant__"
#define BASIC_TYPES "void bool char short int long signed unsigned float double"

static void add_to_type(declared_parameter *parameter, cpp_token word) {
    size_t length = strlen(parameter->type);
    snprintf(parameter->type + length, sizeof parameter->type - length, "%s%.*s", length > 0 ? " " : "",
             (int)word.length, word.start);
}

/* A word is the name if the type has begun, and the word cannot be a part of that. */
static void take_token(declared_parameter *parameter, cpp_token at) {
    if (cpp_is(at, "const")) {
        parameter->is_const |= parameter->pointer_depth == 0;
    } else if (cpp_is(at, "::")) {
        parameter->type[0] = '\0';
    } else if (cpp_among(at, "* [")) {
        parameter->pointer_depth++;
    } else if (at.kind == CPP_WORD && !cpp_among(at, QUALIFIERS)) {
        if (!parameter->type[0] || cpp_among(at, BASIC_TYPES)) {
            add_to_type(parameter, at);
        } else {
            parameter->name = at;
        }
    }
}

/* Gives the comma after it, or a token at or past `end`. */
static cpp_token read_parameter(cpp_token at, const char *end, declared_parameter *result) {
    bool in_default = false;
    for (; at.start < end && !cpp_is(at, ","); at = cpp_next(at)) {
        if (cpp_is(at, "=") && !in_default) {
            cpp_token after = cpp_next(cpp_next(at));
            result->default_value = after.start >= end || cpp_is(after, ",") ? cpp_next(at) : (cpp_token){0};
            in_default = true;
        } else if (!in_default) {
            take_token(result, at);
        }
        at = cpp_among(at, "( [ { <") && cpp_closing(at).start < end ? cpp_closing(at) : at;
    }
    return at;
}

bool parameters_read(cpp_token opening, parameter_list *result, error *err) {
    const char *end = opening.length > 0 ? cpp_closing(opening).start : NULL;
    for (cpp_token at = opening; end && at.start < end;) {
        declared_parameter found = {0};
        at = read_parameter(cpp_next(at), end, &found);
        bool is_nothing = !found.type[0] || (string_equal(found.type, "void") && found.pointer_depth == 0);
        TRY(is_nothing || array_push(result, found, err));
    }
    return true;
}

declared_parameter parameter_of_type(const char *spelling, size_t length) {
    declared_parameter result = {0};
    cpp_token before = {.start = spelling, .limit = spelling + length};
    read_parameter(cpp_next(before), before.limit, &result);
    return result;
}
