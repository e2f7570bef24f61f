/* A T1 file's Arguments and ReferenceArguments. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json_text.h"
#include "kernels/manifest/t1/translation.h"
#include "kernels/model/step.h"

enum {
    MAX_ARGUMENTS = 2 * STEP_MAX_ARGUMENTS /* Symbols and local memory are listed too, but not passed. */
};

static const struct {
    const char *given;
    const char *element;
    int bytes;
} types[] = {
    {"bool", "u8", 1},   {"int8", "i8", 1},    {"uint8", "u8", 1},  {"int16", "i16", 2},  {"uint16", "u16", 2},
    {"int32", "i32", 4}, {"uint32", "u32", 4}, {"int64", "i64", 8}, {"uint64", "u64", 8}, {"int", "i32", 4},
    {"uint", "u32", 4},  {"half", "f16", 2},   {"float", "f32", 4}, {"double", "f64", 8},
};

typedef struct {
    const json_t *node;
    char name[72];
    const char *element;
    int bytes;
    int width; /* 4 for float4. As in OpenCL, float16 is sixteen floats. */
} argument;

static bool read_type(const translation *translation, argument *argument) {
    static const char *const widths[] = {"", "2", "3", "4", "8", "16"};
    static const int numbers[] = {1, 2, 3, 4, 8, 16};
    const char *given = t1_string(argument->node, "Type");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        int width = string_starts_with(given, types[i].given)
                        ? string_index(given + strlen(types[i].given), widths, COUNT_OF(widths))
                        : -1;
        if (width >= 0) {
            argument->element = types[i].element;
            argument->bytes = types[i].bytes;
            argument->width = numbers[width];
            return true;
        }
    }
    return t1_fail(
        translation, argument->node,
        "the argument %s has the type \"%s\", which cannot be filled or compared; use one such as float or int32",
        argument->name, given);
}

/* In the Size of a buffer, a parameter's name stands for the list of its values, as in max(filter_width). */
static void append_size(const translation *translation, const json_t *size, text *out) {
    if (!json_is_string(size)) {
        text_append_json(out, size);
        return;
    }

    const json_t *parameters = json_object_get(translation->manifest, "parameters");
    for (const char *at = json_string_value(size); *at && out->length <= EXPR_MAX_BYTES;) { /* More is refused later. */
        size_t length = string_word_length(at) > 0 ? string_word_length(at) : 1;
        const json_t *values = json_object_getn(parameters, at, length);
        if (values) {
            t1_append_term(values, "", out);
        } else {
            text_append_bytes(out, at, length);
        }
        at += length;
    }
}

static bool holds_fractions(const json_t *buffer) {
    return t1_string(buffer, "type")[0] == 'f';
}

/* Sets `fill` or `expected` of a buffer from an argument or a reference. */
static bool translate_fill(const translation *translation, const json_t *node, json_t *buffer, const char *key) {
    json_t *number = t1_member(node, "FillValue");
    json_t *source = t1_member(node, "DataSource");
    bool is_float = holds_fractions(buffer);
    json_t *fill = NULL;
    if (number && !json_is_number(number)) {
        return t1_fail(translation, node, "the FillValue of a vector must be a number");
    }

    if (!t1_member(node, "FillType") || t1_equals(node, "FillType", "Constant") ||
        t1_equals(node, "FillType", "uninitialized")) {
        fill = json_pack("{sf}", "constant", json_number_value(number));
    } else if (t1_equals(node, "FillType", "Random")) {
        double end = number && json_number_value(number) != 0 ? json_number_value(number) : 1;
        end = is_float ? end : trunc(end);
        fill = json_pack("{s[ff]}", is_float ? "uniform" : "integers", fmin(end, 0), fmax(end, 0));
    } else if (t1_equals(node, "FillType", "Generator") || t1_equals(node, "FillType", "BinaryRaw")) {
        if (!json_is_string(source)) {
            return t1_fail(translation, node, "the FillType %s needs a DataSource", t1_string(node, "FillType"));
        }
        fill = json_pack("{sO}", t1_equals(node, "FillType", "Generator") ? "formula" : "file", source);
    } else {
        return t1_fail(translation, node,
                       "the FillType %s is not supported; use Constant, Random, Generator or BinaryRaw",
                       t1_string(node, "FillType"));
    }
    return t1_put(translation, buffer, key, fill, node);
}

static bool is_marked_output(const json_t *node) {
    const json_t *mark = t1_member(node, "Output");
    return json_is_true(mark) || json_number_value(mark) != 0;
}

/* What is written keeps its fill, since kernels add to their outputs, or leave a border alone. */
static bool translate_buffer(const translation *translation, const argument *argument, bool is_symbol) {
    const json_t *node = argument->node;
    const json_t *size = t1_member(node, "Size|length");
    json_t *buffers = json_object_get(translation->manifest, "buffers");
    if (!size && !is_symbol) {
        return t1_fail(translation, node, "the vector %s needs a Size", argument->name);
    }
    if (json_object_get(buffers, argument->name)) {
        return t1_fail(translation, node, "two arguments are called %s", argument->name);
    }

    bool is_input = is_symbol || (t1_equals(node, "AccessType", "ReadOnly") && !is_marked_output(node));
    json_t *buffer = json_pack("{ss s[i] ss}", "type", argument->element, "count", argument->width, "role",
                               is_input ? "input" : "inout");
    if (!t1_put(translation, buffers, argument->name, buffer, node) ||
        !translate_fill(translation, node, buffer, "fill")) {
        return false;
    }
    if (!size) {
        return true;
    }
    text count = {0};
    append_size(translation, size, &count);
    return t1_put_text(translation, json_object_get(buffer, "count"), NULL, &count, size);
}

static bool translate_scalar(const translation *translation, const argument *argument, json_t *args) {
    json_t *number = t1_member(argument->node, "FillValue|value");
    if (!number || argument->width > 1) {
        return t1_fail(translation, argument->node, "the scalar %s needs a FillValue, and a type that holds one number",
                       argument->name);
    }
    const char *type = t1_equals(argument->node, "Type", "bool") ? "bool" : argument->element;
    return t1_put(translation, args, NULL, json_pack("{sO}", type, number), argument->node);
}

static bool translate_argument(const translation *translation, argument *argument, json_t *launch, text *shared) {
    const json_t *node = argument->node;
    json_t *args = json_object_get(launch, "args");
    if (t1_equals(node, "MemoryType", "Scalar")) {
        return translate_scalar(translation, argument, args);
    }
    if (t1_equals(node, "MemoryType", "Local")) {
        text_printf(shared, " + %d * ", argument->bytes * argument->width);
        t1_append_term(t1_member(node, "Size"), "1", shared);
        return true;
    }

    bool is_symbol = t1_equals(node, "MemoryType", "Symbol");
    if (!is_symbol && !t1_equals(node, "MemoryType", "Vector")) {
        return t1_fail(translation, node, "the MemoryType of %s must be Scalar, Vector, Local or Symbol",
                       argument->name);
    }
    if (t1_equals(node, "MemType", "Texture")) {
        return t1_fail(translation, node, "%s is a texture, and textures are not supported", argument->name);
    }
    TRY(t1_check_word(translation, node, "AccessType", "ReadOnly|WriteOnly|ReadWrite"));
    TRY(t1_check_word(translation, node, "MemType", "Global|Constant"));
    TRY(translate_buffer(translation, argument, is_symbol));

    if (!is_symbol) {
        TRY(t1_put(translation, args, NULL, json_string(argument->name), node));
    }
    if (is_symbol || t1_equals(node, "MemType", "Constant")) {
        json_t *constants = json_object_get(launch, "constants");
        TRY(t1_put(translation, constants, argument->name, json_string(argument->name), node));
    }
    return true;
}

/* A manifest has one tolerance, so the references must agree on theirs. */
static bool translate_tolerance(const translation *translation, const json_t *node) {
    const json_t *threshold = t1_member(node, "ValidationThreshold");
    if (threshold && !json_is_number(threshold)) {
        return t1_fail(translation, threshold, "the ValidationThreshold must be a number");
    }
    if (!t1_check_word(translation, node, "ValidationMethod",
                       "AbsoluteDifference|SideBySideComparison|SideBySideRelativeComparison")) {
        return false;
    }

    bool is_relative = t1_equals(node, "ValidationMethod", "SideBySideRelativeComparison");
    json_t *tolerance =
        json_pack("{sf}", is_relative ? "relative" : "absolute", threshold ? json_number_value(threshold) : 1e-4);
    const json_t *earlier = json_object_get(translation->manifest, "tolerance");
    if (!earlier) {
        return t1_put(translation, translation->manifest, "tolerance", tolerance, node);
    }

    bool agrees = json_equal(earlier, tolerance);
    json_decref(tolerance);
    return agrees ||
           t1_fail(translation, node, "all references must have the same ValidationMethod and ValidationThreshold");
}

static bool translate_reference(const translation *translation, const json_t *node) {
    const char *target = t1_string(node, "TargetName");
    json_t *buffer = json_object_get(json_object_get(translation->manifest, "buffers"), target);
    if (!buffer) {
        return t1_fail(translation, node, "the TargetName \"%s\" is none of the vectors among the Arguments", target);
    }
    return translate_fill(translation, node, buffer, "expected") &&
           (!holds_fractions(buffer) || translate_tolerance(translation, node));
}

/* Where the file says which vectors are results, the others that are written are working space. */
static bool exempt_working_space(const translation *translation, const json_t *list, bool has_references) {
    bool has_marks = false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        has_marks |= is_marked_output(json_array_get(list, i));
    }

    bool ok = true;
    for (size_t i = 0; ok && (has_marks || has_references) && i < json_array_size(list); i++) {
        const json_t *node = json_array_get(list, i);
        json_t *buffer = json_object_get(json_object_get(translation->manifest, "buffers"), t1_string(node, "Name"));
        if (t1_equals(buffer, "role", "inout") && !json_object_get(buffer, "expected") && !is_marked_output(node)) {
            ok = t1_put(translation, buffer, "expected", json_string("anything"), node);
        }
    }
    return ok;
}

/* What is still without an expectation is compared with the default configuration's output. */
static bool fall_back_on_default(const translation *translation) {
    bool is_needed = false;
    bool has_halves = false;
    const char *name = NULL;
    json_t *buffer = NULL;
    json_object_foreach(json_object_get(translation->manifest, "buffers"), name, buffer) {
        bool is_open = t1_equals(buffer, "role", "inout") && !json_object_get(buffer, "expected");
        is_needed |= is_open;
        has_halves |= is_open && t1_equals(buffer, "type", "f16");
    }

    json_t *manifest = translation->manifest;
    return !is_needed || (t1_put(translation, manifest, "reference", json_string("default"), translation->kernel) &&
                          (json_object_get(manifest, "tolerance") ||
                           t1_put(translation, manifest, "tolerance",
                                  json_pack("{sf sf}", "relative", has_halves ? 2e-3 : 1e-4, "absolute", 1e-6), NULL)));
}

static bool translate_verification(const translation *translation, const json_t *list) {
    const json_t *references = t1_member(translation->kernel, "ReferenceArguments");
    bool ok = !references || json_is_array(references) ||
              t1_fail(translation, references, "ReferenceArguments must be a list");
    for (size_t i = 0; ok && i < json_array_size(references); i++) {
        ok = translate_reference(translation, json_array_get(references, i));
    }
    return ok && exempt_working_space(translation, list, json_array_size(references) > 0) &&
           fall_back_on_default(translation);
}

bool t1_translate_arguments(const translation *translation, json_t *launch) {
    const json_t *list = t1_member(translation->kernel, "Arguments");
    if (json_array_size(list) == 0) {
        return t1_fail(translation, list ? list : translation->kernel,
                       "it lists no Arguments, so there is no output to verify");
    }

    if (json_array_size(list) > MAX_ARGUMENTS ||
        json_array_size(t1_member(translation->kernel, "ReferenceArguments")) > MAX_ARGUMENTS) {
        return t1_fail(translation, list, "Arguments and ReferenceArguments have at most %d items each", MAX_ARGUMENTS);
    }

    const json_t *fixed_shared = t1_member(translation->kernel, "SharedMemory");
    text shared = {0};
    t1_append_term(fixed_shared, "0", &shared);

    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        argument argument = {.node = json_array_get(list, i)};
        snprintf(argument.name, sizeof argument.name, "argument_%zu", i + 1);
        if (t1_string(argument.node, "Name")[0]) {
            string_copy(argument.name, sizeof argument.name, t1_string(argument.node, "Name"));
        }
        ok = read_type(translation, &argument) && translate_argument(translation, &argument, launch, &shared);
    }

    ok = ok && t1_put_text(translation, launch, "shared", &shared, fixed_shared) &&
         translate_verification(translation, list);
    text_free(&shared);
    return ok;
}
