#include "kernels/expr/value.h"

#include <inttypes.h>
#include <string.h>

#include "base/chars.h"

bool value_truth(value value) {
    switch (value.kind) {
    case VALUE_STRING:
        return value.string[0] != '\0';
    case VALUE_LIST:
        return value.count > 0;
    default:
        return value_real(value) != 0;
    }
}

/* A long double holds every int64_t and every double, so mixed comparisons are exact. */
static long double widen(value number) {
    return number.kind == VALUE_FLOAT ? (long double)number.real : (long double)number.integer;
}

int value_compare(value a, value b) {
    if (a.kind == VALUE_STRING) {
        return strcmp(a.string, b.string);
    }
    return (widen(a) > widen(b)) - (widen(a) < widen(b));
}

bool value_equal(value a, value b) {
    if (a.kind != b.kind && !(value_is_number(a) && value_is_number(b))) {
        return false;
    }
    if (a.kind != VALUE_LIST) {
        return value_compare(a, b) == 0;
    }

    bool equal = a.count == b.count;
    for (uint32_t i = 0; equal && i < a.count; i++) {
        equal = value_equal(a.items[i], b.items[i]);
    }
    return equal;
}

bool values_are_identical(const value *a, const value *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (a[i].kind != b[i].kind || a[i].integer != b[i].integer) {
            return false;
        }
    }
    return true;
}

const char *value_kind_name(value_kind kind) {
    static const char *const names[] = {"an integer", "a fraction", "a truth value", "a string", "a list"};
    return names[kind];
}

void value_format(value value, text *out) {
    switch (value.kind) {
    case VALUE_INT:
        text_printf(out, "%" PRId64, value.integer);
        break;
    case VALUE_FLOAT:
        text_append(out, string_from_double(value.real).text);
        break;
    case VALUE_BOOL:
        text_append(out, value.integer ? "true" : "false");
        break;
    case VALUE_STRING:
        text_append(out, value.string);
        break;
    case VALUE_LIST:
        text_append(out, "[");
        for (uint32_t i = 0; i < value.count; i++) {
            text_append(out, i > 0 ? ", " : "");
            value_format(value.items[i], out);
        }
        text_append(out, "]");
        break;
    }
}
