/* A T1 file's source, options, grid and block, in Kernel Tuner's dialect or in KTT's. */
#include <string.h>

#include "kernels/manifest/t1/translation.h"

typedef struct {
    const char *key;
    const char *divisors;
    const char *block;
    const char *grid;
} axis;

static const axis axes[] = {
    {"X", "GridDivX", "block_size_x", "grid_size_x"},
    {"Y", "GridDivY", "block_size_y", "grid_size_y"},
    {"Z", "GridDivZ", "block_size_z", "grid_size_z"},
};

static json_t *part(const translation *translation, const char *key) {
    return json_object_get(translation->manifest, key);
}

static bool check_tunable(const translation *translation) {
    const json_t *kernel = translation->kernel;
    if (!kernel) {
        return t1_fail(translation, document_root(translation->document), "the file has no KernelSpecification");
    }
    if (t1_member(kernel, "Language") && !t1_equals(kernel, "Language", "CUDA")) {
        return t1_fail(translation, t1_member(kernel, "Language"), "its language is %s, and only CUDA is compiled",
                       t1_string(kernel, "Language"));
    }
    return (t1_string(kernel, "KernelName")[0] && t1_string(kernel, "KernelFile")[0]) ||
           t1_fail(translation, kernel, "the KernelSpecification needs a KernelName and a KernelFile");
}

/* Options of nvcc's that NVRTC lacks or that tuner sets, and standards too old for the toolkit's headers. */
static bool is_dropped(const char *option) {
    static const char *const starts[] = {"-O",         "-arch",      "--gpu-architecture", "-gencode",   "-Xcompiler",
                                         "-std=c++11", "-std=c++14", "--std=c++11",        "--std=c++14"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (string_starts_with(option, starts[i])) {
            return true;
        }
    }
    return !option[0];
}

static bool translate_options(const translation *translation) {
    const json_t *list = t1_member(translation->kernel, "CompilerOptions");
    bool ok = !list || json_is_array(list) || t1_fail(translation, list, "CompilerOptions must be a list");
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        json_t *node = json_array_get(list, i);
        const char *option = json_string_value(node);
        if (!option) {
            ok = t1_fail(translation, list, "CompilerOptions must be a list of strings");
        } else if (string_starts_with(option, "-I")) {
            ok = t1_put(translation, part(translation, "include"), NULL,
                        json_string(option + 2 + strspn(option + 2, " ")), node);
        } else if (!is_dropped(option)) {
            ok = t1_put(translation, part(translation, "options"), NULL, json_incref(node), node);
        }
    }
    return ok;
}

/* Defines a name for expressions and for the source alike, unless a parameter has it. It frees the text. */
static bool define_macro(const translation *translation, const char *name, text *meaning, const json_t *origin) {
    if (json_object_get(part(translation, "parameters"), name)) {
        text_free(meaning);
        return true;
    }
    return t1_put_text(translation, part(translation, "define"), name, meaning, origin) &&
           t1_put(translation, part(translation, "macros"), NULL, json_string(name), origin);
}

static const json_t *local_extent(const translation *translation, const axis *axis) {
    return t1_member(t1_member(translation->kernel, "LocalSize|blockSize"), axis->key);
}

/* Kernel Tuner takes an empty list of divisors for none, and so divides by the block. */
static const json_t *grid_divisors(const translation *translation, const axis *axis) {
    const json_t *divisors = t1_member(translation->kernel, axis->divisors);
    bool is_empty_list = json_is_array(divisors) && json_array_size(divisors) == 0;
    bool is_empty_string = json_is_string(divisors) && json_string_length(divisors) == 0;
    return is_empty_list || is_empty_string ? NULL : divisors;
}

/* Kernel Tuner's: blocks are sized by the parameters block_size_*, and cover the problem divided by GridDiv*. */
static bool divide_problem(const translation *translation, const axis *axis, json_t *launch) {
    const json_t *divisors = grid_divisors(translation, axis);
    const json_t *origin = divisors ? divisors : translation->kernel;
    const json_t *local = local_extent(translation, axis);
    bool names_itself = json_is_string(local) && string_equal(json_string_value(local), axis->block);

    text block = {0};
    t1_append_term(names_itself ? NULL : local, axis == axes ? "256" : "1", &block);
    if (!define_macro(translation, axis->block, &block, local ? local : origin)) {
        return false;
    }

    text grid = {0};
    text_printf(&grid, "cdiv(ProblemSize[%td], ", axis - axes);
    t1_append_term(json_is_array(divisors) ? NULL : divisors, divisors ? "1" : axis->block, &grid);
    for (size_t i = 0; i < json_array_size(divisors); i++) {
        text_append(&grid, " * ");
        t1_append_term(json_array_get(divisors, i), "", &grid);
    }
    text_append(&grid, ")");
    return define_macro(translation, axis->grid, &grid, origin) &&
           t1_put(translation, json_object_get(launch, "grid"), NULL, json_string(axis->grid), origin) &&
           t1_put(translation, json_object_get(launch, "block"), NULL, json_string(axis->block), origin);
}

/* KTT's: GlobalSize counts blocks, or threads if its type is OpenCL. */
static bool copy_sizes(const translation *translation, const axis *axis, json_t *launch) {
    const json_t *global = t1_member(t1_member(translation->kernel, "GlobalSize|gridSize"), axis->key);
    const json_t *local = local_extent(translation, axis);
    if (axis == axes && (!global || !local)) {
        return t1_fail(translation, translation->kernel,
                       "a launch needs GlobalSize and LocalSize, each with an X, or ProblemSize and GridDivX");
    }

    if (!t1_check_word(translation, translation->kernel, "GlobalSizeType", "CUDA|OpenCL|Vulkan")) {
        return false;
    }

    text grid = {0};
    bool counts_threads = t1_equals(translation->kernel, "GlobalSizeType", "OpenCL");
    text_append(&grid, counts_threads ? "cdiv(" : "");
    t1_append_term(global, "1", &grid);
    if (counts_threads) {
        text_append(&grid, ", ");
        t1_append_term(local, "1", &grid);
        text_append(&grid, ")");
    }
    if (!t1_put_text(translation, json_object_get(launch, "grid"), NULL, &grid, global)) {
        return false;
    }

    text block = {0};
    t1_append_term(local, "1", &block);
    return t1_put_text(translation, json_object_get(launch, "block"), NULL, &block, local);
}

static bool define_problem_size(const translation *translation, const json_t *size) {
    text list = {0};
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        text_append(&list, i == 0 ? "[" : ", ");
        t1_append_term(json_is_array(size) ? json_array_get(size, i) : i == 0 ? size : NULL, "1", &list);
    }
    text_append(&list, "]");
    return t1_put_text(translation, part(translation, "define"), "ProblemSize", &list, size);
}

static bool translate_sizes(const translation *translation, json_t *launch) {
    const json_t *kernel = translation->kernel;
    const json_t *size = t1_member(kernel, "ProblemSize");
    const json_t *divisors = t1_member(kernel, "GridDivX|GridDivY|GridDivZ");
    if (divisors && !size) {
        return t1_fail(translation, divisors, "GridDivX, GridDivY and GridDivZ need a ProblemSize to divide");
    }

    bool divides = divisors || (size && !t1_member(kernel, "GlobalSize|gridSize"));
    bool ok =
        (!size || define_problem_size(translation, size)) &&
        (!divides || t1_put(translation, part(translation, "options"), NULL, json_string("-Dkernel_tuner=1"), size));
    for (size_t i = 0; ok && i < COUNT_OF(axes); i++) {
        ok = (divides ? divide_problem : copy_sizes)(translation, &axes[i], launch);
    }
    return ok;
}

bool t1_translate_kernel(document *document, json_t *manifest, error *err) {
    const translation translation = {document, t1_member(document_root(document), "KernelSpecification"), manifest,
                                     err};
    if (!check_tunable(&translation)) {
        return false;
    }

    json_t *file = t1_member(translation.kernel, "KernelFile");
    json_t *parts = json_pack("{sO s[] s[] s[] s{} s{} s[{sO s[] s[] s[] s{}}]}", "source", file, "include", "options",
                              "macros", "define", "buffers", "steps", "kernel",
                              t1_member(translation.kernel, "KernelName"), "grid", "block", "args", "constants");
    bool ok = (json_object_update_new(manifest, parts) == 0 || error_out_of_memory(err)) &&
              document_attribute(document, manifest, file, err);

    const char *name = NULL;
    json_t *values = NULL;
    json_object_foreach(part(&translation, "parameters"), name, values) {
        ok = ok && t1_put(&translation, part(&translation, "macros"), NULL, json_string(name), values);
    }
    json_t *launch = json_array_get(part(&translation, "steps"), 0);
    TRY(ok);
    TRY(translate_options(&translation));
    TRY(translate_sizes(&translation, launch));
    return t1_translate_arguments(&translation, launch);
}
