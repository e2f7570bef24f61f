#include "kernels/expr/value_json.h"

json_t *value_to_json(value value) {
    switch (value.kind) {
    case VALUE_INT:
        return json_integer(value.integer);
    case VALUE_FLOAT:
        return json_real(value.real);
    case VALUE_BOOL:
        return json_boolean(value.integer);
    case VALUE_STRING:
        return json_string(value.string);
    default:
        return NULL;
    }
}

bool value_from_json(const json_t *node, value *result) {
    if (json_is_integer(node)) {
        *result = value_int(json_integer_value(node));
    } else if (json_is_real(node)) {
        *result = value_float(json_real_value(node));
    } else if (json_is_boolean(node)) {
        *result = value_bool(json_is_true(node));
    } else if (json_is_string(node)) {
        *result = value_string(json_string_value(node));
    } else {
        return false;
    }
    return true;
}
