#include "kernels/plan/npy.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"

#define MAGIC "\x93NUMPY"

enum {
    VERSION_OFFSET = 6,
    LENGTH_OFFSET = 8
};

bool npy_recognise(const text *file) {
    return string_starts_with(text_string(file), MAGIC);
}

/* The header is a Python dictionary. This gives the start of a key's value, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool check_type(const char *descriptor, element_type type, error *err) {
    bool is_little_endian = descriptor[0] && strchr("<|=", descriptor[0]);
    size_t length = is_little_endian ? string_word_length(descriptor + 1) : 0;
    const element_traits *traits = element_traits_of(type);
    for (const char *code = traits->npy_codes; length > 0 && *code; code += strspn(code, " ")) {
        if (string_word_length(code) == length && strncmp(descriptor + 1, code, length) == 0) {
            return true;
        }
        code += strcspn(code, " ");
    }
    return error_set(err, ERROR_INVALID, "its type is '%.*s', and the buffer's is %s; save it as little-endian %s%s",
                     (int)strcspn(descriptor, "'\""), descriptor, traits->name, traits->dtype,
                     traits->npy_codes[0] == 'V' ? ", or its bits as unsigned integers" : "");
}

static bool check_order(const char *header, error *err) {
    return !string_starts_with(value_of(header, "fortran_order"), "True") ||
           error_set(
               err, ERROR_INVALID,
               "it is in Fortran's order; save numpy.ascontiguousarray(a), or a.T for a kernel that wants columns");
}

bool npy_find_elements(const text *file, element_type type, size_t *offset, error *err) {
    size_t width = file->length > VERSION_OFFSET && file->data[VERSION_OFFSET] == 1 ? 2 : 4;
    uint32_t length = 0;
    if (file->length >= LENGTH_OFFSET + width) {
        memcpy(&length, file->data + LENGTH_OFFSET, width);
    }
    *offset = LENGTH_OFFSET + width + length;
    if (*offset > file->length) {
        return error_set(err, ERROR_INVALID, "it ends within its header");
    }

    char *header = strndup(file->data + LENGTH_OFFSET + width, length);
    bool ok = header ? check_type(value_of(header, "descr"), type, err) && check_order(header, err)
                     : error_out_of_memory(err);
    free(header);
    return ok;
}
