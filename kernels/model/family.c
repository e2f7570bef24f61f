#include "kernels/model/family.h"

#include <stdlib.h>
#include <string.h>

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

bool family_check_tunable(const family *family, error *err) {
    if (family->untunable) {
        return error_set(err, ERROR_INVALID, "%s cannot be tuned: %s", family->name, family->untunable);
    }
    return family->steps.count > 0 || error_set(err, ERROR_INVALID, "%s has no \"steps\" to tune", family->name);
}

void family_name_from(const char *given, char name[FAMILY_MAX_NAME + 1]) {
    size_t length = 0;
    if (*given >= '0' && *given <= '9') {
        name[length++] = '_';
    }
    for (bool after_gap = false; *given && length + after_gap < FAMILY_MAX_NAME; given++) {
        bool belongs = string_word_length(given) > 0;
        if (belongs && after_gap) {
            name[length++] = '_';
        }
        if (belongs) {
            name[length++] = *given;
        }
        after_gap = !belongs && length > 0;
    }
    name[length] = '\0';
    if (length == 0) {
        string_copy(name, FAMILY_MAX_NAME + 1, "kernel");
    }
}
