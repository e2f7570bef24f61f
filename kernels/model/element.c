#include "kernels/model/element.h"

#include "base/chars.h"

static const char *const names[ELEMENT_TYPE_COUNT] = {"i8",  "u8",  "i16", "u16",  "i32", "u32",
                                                      "i64", "u64", "f16", "bf16", "f32", "f64"};

bool element_parse(const char *name, element_type *type, error *err) {
    int found = string_index(name, names, ELEMENT_TYPE_COUNT);
    if (found < 0) {
        return error_set(err, ERROR_INVALID,
                         "there is no type \"%s\"; the types are i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64", name);
    }
    *type = (element_type)found;
    return true;
}

const char *element_name(element_type type) {
    return names[type];
}

size_t element_size(element_type type) {
    static const size_t sizes[ELEMENT_TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
    return sizes[type];
}

bool element_is_float(element_type type) {
    return type >= ELEMENT_F16;
}

bool element_is_signed(element_type type) {
    return names[type][0] != 'u';
}
