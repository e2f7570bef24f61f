#include "kernels/model/family.h"

#include <stdlib.h>

#include "base/chars.h"

const char *const buffer_role_names[ROLE_COUNT] = {"input", "output", "inout", "scratch", "check", "residual"};

void family_free(family *family) {
    if (family) {
        arena_free(&family->arena);
        free(family);
    }
}

int family_find_dimension(const family *family, const char *name) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (string_equal(family->dimensions[i].name, name)) {
            return (int)i;
        }
    }
    return -1;
}

int family_find_parameter(const family *family, const char *name) {
    for (size_t i = 0; i < family->parameter_count; i++) {
        if (string_equal(family->parameters[i].name, name)) {
            return (int)i;
        }
    }
    return -1;
}

int family_find_buffer(const family *family, const char *name) {
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (string_equal(family->buffers[i].name, name)) {
            return (int)i;
        }
    }
    return -1;
}
