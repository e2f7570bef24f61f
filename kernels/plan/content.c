#include "kernels/plan/content.h"

#include "base/files.h"
#include "kernels/plan/npy.h"

enum {
    MAX_SURPLUS_BYTES = 16 << 20 /* A file that is too long by less is read, to say exactly what is wrong with it. */
};

static bool check_size(size_t bytes, const plan_buffer *buffer, error *err) {
    size_t size = element_size(buffer->type);
    return bytes == buffer->bytes ||
           error_set(err, ERROR_INVALID, "it holds %zu%s elements of %s, and the buffer has %zu", bytes / size,
                     bytes % size ? " and a part" : "", element_name(buffer->type), buffer->count);
}

static bool read_elements(const data_file *file, const plan_buffer *buffer, content *result, error *err) {
    if (!file->location) {
        return error_set(err, ERROR_NOT_FOUND, "%s is not at hand", file->path);
    }
    text *storage = &result->storage;
    if (!file_read(file->location, buffer->bytes + MAX_SURPLUS_BYTES, storage, err)) {
        return err->code == ERROR_LIMIT &&
               error_set(err, ERROR_INVALID, "%s: it holds far more than the buffer's %zu elements of %s", file->path,
                         buffer->count, element_name(buffer->type));
    }

    digest now = digest_of(text_string(storage), storage->length);
    size_t offset = 0;
    bool ok = (digest_equal(&now, &file->digest) || error_set(err, ERROR_INVALID, "it changed during the run")) &&
              (!npy_recognise(storage) || npy_find_elements(storage, buffer->type, &offset, err)) &&
              check_size(storage->length - offset, buffer, err);
    result->elements = text_string(storage) + (ok ? offset : 0);
    return ok || error_prefix(err, "%s", file->path);
}

static bool compute_elements(const problem *problem, const fill *fill, const plan_buffer *buffer, content *result,
                             error *err) {
    bindings bindings;
    problem_bind(problem, &problem->family->default_config, &bindings);
    for (size_t i = 0; i < buffer->count && !result->storage.failed; i++) {
        bindings.slots[SLOT_ELEMENT_INDEX] = value_int((int64_t)i);
        bindings.cost = 0;
        arena lists = {0};
        value number = value_float(fill->a);
        uint64_t element = 0;
        bool ok = (!fill->formula || expr_evaluate(fill->formula, &bindings, &lists, &number, err)) &&
                  element_encode(buffer->type, number, &element, err);
        arena_free(&lists);
        if (!ok) {
            return fill->formula && error_prefix(err, "\"%s\" at i = %zu", fill->formula_source, i);
        }
        text_append_bytes(&result->storage, &element, element_size(buffer->type));
    }
    result->elements = text_string(&result->storage);
    return text_check(&result->storage, err);
}

bool content_make(const problem *problem, const fill *fill, const plan_buffer *buffer, content *result, error *err) {
    *result = (content){0};
    return fill->file ? read_elements(fill->file, buffer, result, err)
                      : compute_elements(problem, fill, buffer, result, err);
}
