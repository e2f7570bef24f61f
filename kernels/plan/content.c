#include "kernels/plan/content.h"

#include <string.h>

#include "base/chars.h"
#include "base/files.h"
#include "kernels/model/fill.h"
#include "kernels/plan/npy.h"

enum {
    MAX_SURPLUS_BYTES = 16 << 20 /* A file that is too long by less is read, to say exactly what is wrong with it. */
};

/* Files that people take for raw elements. A short mark can be chance, so it counts only if the size is wrong too. */
static const struct {
    const char *mark;
    size_t offset;
    const char *name;
} foreign_formats[] = {
    {"PK\x03\x04", 0, "a zip archive, as numpy.savez (.npz) and torch.save (.pt) write"},
    {"\x89HDF\r\n", 0, "an HDF5 file"},
    {"MATLAB 5", 0, "a MATLAB file"},
    {"\x89PNG\r\n", 0, "a PNG image"},
    {"\x1f\x8b\x08", 0, "compressed with gzip"},
    {"\x28\xb5\x2f\xfd", 0, "compressed with zstd"},
    {"\x80\x02", 0, "a Python pickle"},
    {"\x80\x03", 0, "a Python pickle"},
    {"\x80\x04", 0, "a Python pickle"},
    {"\x80\x05", 0, "a Python pickle"},
    {"{\"", 8, "a safetensors file"},
};

/* NULL for what may be raw elements. */
static const char *foreign_format(const text *file, const plan_buffer *buffer) {
    const char *bytes = text_string(file);
    bool size_fits = file->length == buffer->bytes;
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++) {
        size_t length = strlen(foreign_formats[i].mark);
        size_t offset = foreign_formats[i].offset;
        if (file->length >= offset + length && memcmp(bytes + offset, foreign_formats[i].mark, length) == 0 &&
            (!size_fits || length >= 4)) {
            return foreign_formats[i].name;
        }
    }

    size_t printable = 0;
    while (printable < file->length && ((bytes[printable] >= ' ' && bytes[printable] <= '~') ||
                                        (bytes[printable] >= '\t' && bytes[printable] <= '\r'))) {
        printable++;
    }
    bool holds_characters = size_fits && (element_size(buffer->type) == 1 || !strchr(bytes, '\n'));
    return file->length > 0 && printable == file->length && !holds_characters ? "text, such as CSV" : NULL;
}

static bool check_size(size_t bytes, const plan_buffer *buffer, error *err) {
    size_t size = element_size(buffer->type);
    return bytes == buffer->bytes ||
           error_set(err, ERROR_INVALID, "it holds %zu%s elements of %s, and the buffer has %zu", bytes / size,
                     bytes % size ? " and a part" : "", element_name(buffer->type), buffer->count);
}

static bool find_elements(const plan_buffer *buffer, content *result, error *err) {
    const text *file = &result->storage;
    size_t offset = 0;
    const char *format = NULL;
    if (npy_recognise(file)) {
        TRY(npy_find_elements(file, buffer->type, &offset, err));
    } else if ((format = foreign_format(file, buffer))) {
        return error_set(err, ERROR_INVALID, "it is %s; write the one array with numpy.save, or as raw bytes", format);
    }
    result->elements = text_string(file) + offset;
    return check_size(file->length - offset, buffer, err);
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
    bool ok = digest_equal(&now, &file->digest) ? find_elements(buffer, result, err)
                                                : error_set(err, ERROR_INVALID, "it changed during the run");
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

bool content_make(const problem *problem, const fill *given, const plan_buffer *buffer, content *result, error *err) {
    *result = (content){0};
    if (given->file) {
        return read_elements(given->file, buffer, result, err);
    }
    fill evaluated;
    return fill_evaluate(problem, given, &evaluated, err) && compute_elements(problem, &evaluated, buffer, result, err);
}
