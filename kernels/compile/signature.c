#include "kernels/compile/signature.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "kernels/source/overloads.h"

/*
 * A kernel with C linkage has no types in its symbol. So the probe names an empty kernel after them, with a number
 * per parameter. Its decimal digits are the size, then two for 1 + the element type or 0, then 1 for a pointer.
 * It is 0 for what a launcher is given unasked.
 */
static const char probe[] =
    "template <typename> struct tuner_element { static const int tuner_code = 0; };\n"
    "template <typename Tuner> struct tuner_element<const Tuner> : tuner_element<Tuner> {};\n"
    "template <typename Tuner> struct tuner_number {\n"
    "    static const int tuner_code = 10 * tuner_element<Tuner>::tuner_code + 1000 * (int)sizeof(Tuner); };\n"
    "template <typename Tuner> struct tuner_number<Tuner *> {\n"
    "    static const int tuner_code = 1 + 10 * tuner_element<Tuner>::tuner_code + 8000; };\n"
    "template <typename Tuner> struct tuner_number<Tuner &> : tuner_number<Tuner> {};\n"
    "template <typename Tuner> struct tuner_number<Tuner *const> : tuner_number<Tuner *> {};\n"
    "template <int...> struct tuner_codes;\n"
    "template <typename TunerResult, typename... Tuner>\n"
    "__device__ tuner_codes<tuner_number<Tuner>::tuner_code...> *tuner_describe(TunerResult (*)(Tuner...));\n"
    "template <typename> __global__ void tuner_signature() {}\n";

static const char *const supplied_types[] = {"CUstream_st", "cublasContext", "cusolverDnContext"};

/* NVRTC has no <stdint.h>, and two of C's types can have one size and sign. */
static const struct {
    const char *spelling;
    size_t bytes;
    element_kind kind;
} c_integers[] = {
    {"char", 1, ELEMENT_SIGNED},
    {"signed char", 1, ELEMENT_SIGNED},
    {"unsigned char", 1, ELEMENT_UNSIGNED},
    {"short", 2, ELEMENT_SIGNED},
    {"unsigned short", 2, ELEMENT_UNSIGNED},
    {"int", 4, ELEMENT_SIGNED},
    {"unsigned", 4, ELEMENT_UNSIGNED},
    {"long", 8, ELEMENT_SIGNED},
    {"unsigned long", 8, ELEMENT_UNSIGNED},
    {"long long", 8, ELEMENT_SIGNED},
    {"unsigned long long", 8, ELEMENT_UNSIGNED},
};

static void append_code(const char *spelling, element_type type, text *out) {
    text_printf(out, "template <> struct tuner_element<%s> { static const int tuner_code = %d; };\n", spelling,
                1 + (int)type);
}

static void append_probe(bool of_launcher, text *out) {
    text_append(out, probe);
    for (size_t i = 0; of_launcher && i < COUNT_OF(supplied_types); i++) {
        text_printf(out, "template <> struct tuner_number<struct %s *> { static const int tuner_code = 0; };\n",
                    supplied_types[i]);
    }
    for (element_type type = 0; type < ELEMENT_TYPE_COUNT; type++) {
        const element_traits *traits = element_traits_of(type);
        if (traits->cuda_header) {
            text_printf(out, "struct %s;\n", traits->cuda_type);
        }
        if (traits->kind == ELEMENT_FLOAT || type == ELEMENT_BOOL) {
            append_code(traits->cuda_type, type, out);
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(c_integers); i++) {
            if (c_integers[i].kind == traits->kind && c_integers[i].bytes == traits->bytes) {
                append_code(c_integers[i].spelling, type, out);
            }
        }
    }
}

/* The integer 12 is mangled as "Li12E". */
static void read_symbol(const char *symbol, signature *result) {
    for (const char *at = strstr(symbol, "Li"); at; at = strstr(at + 1, "Li")) {
        long number = strtol(at + strlen("Li"), NULL, 10);
        long code = number / 10 % 100;
        if (number > 0 && result->count < STEP_MAX_ARGUMENTS) {
            result->parameters[result->count] = (kernel_parameter){
                number % 10 > 0, code > 0, (element_type)(code > 0 ? code - 1 : 0), (size_t)number / 1000};
        }
        result->count += number > 0;
    }
}

bool signature_read(const compiler *compiler, const plan_kernel *kernel, int compute_capability, signature *result,
                    error *err) {
    text content = {0};
    text_append(&content, kernel->source->digest.hex);
    append_probe(kernel->is_launcher, &content);
    source probed = *kernel->source;
    probed.digest = digest_of(text_string(&content), content.length);

    probed.compiler = kernel->is_launcher ? COMPILER_NVCC : probed.compiler;

    text name = {0};
    text_truncate(&content, 0);
    text_printf(&content, "%s\n", kernel->source->content);
    append_probe(kernel->is_launcher, &content);
    probed.content = text_string(&content);
    text_append(&name, "tuner_signature<decltype(tuner_describe(");
    overload_append_name(kernel->source, kernel->name, kernel->is_launcher, &name);
    text_append(&name, "))>");

    plan_kernel asked = {
        &probed, text_string(&name), kernel->options, kernel->option_count, kernel->macro_count, .is_launcher = false};
    binary compiled = {0};
    bool ok = text_check(&content, err) && text_check(&name, err) &&
              compiler_get(compiler, &asked, compute_capability, &compiled, err);
    *result = (signature){.is_known = compiled.cubin_size > 0};
    if (ok && result->is_known) {
        read_symbol(compiled.symbol, result);
    }

    binary_free(&compiled);
    text_free(&name);
    text_free(&content);
    return ok;
}

static bool holds_bytes(element_type type) {
    return element_size(type) == 1 && !element_is_float(type);
}

static argument_fit compare_pointer(const kernel_parameter *parameter, const plan *plan, size_t index, error *why) {
    const buffer *given = &plan->family->buffers[index];
    element_type type = plan->buffers[index].type;
    if (!parameter->is_pointer && (parameter->is_known || parameter->bytes != sizeof(void *))) {
        error_set(why, ERROR_INVALID, "the buffer %s is passed, but the kernel takes %s", given->name,
                  parameter->is_known ? element_name(parameter->type) : "a structure");
        return ARGUMENT_IS_WRONG;
    }

    bool is_untyped = !parameter->is_known || holds_bytes(type) || holds_bytes(parameter->type) ||
                      given->role == ROLE_SCRATCH || given->role == ROLE_CHECK;
    bool both_float = element_is_float(type) && element_is_float(parameter->type);
    bool both_integer = !element_is_float(type) && !element_is_float(parameter->type);
    if (is_untyped || type == parameter->type ||
        (both_integer && element_size(type) == element_size(parameter->type))) {
        return ARGUMENT_FITS;
    }
    error_set(why, ERROR_INVALID, "%s holds %s, but the kernel takes a pointer to %s; give it \"type\": \"%s\"",
              given->name, element_name(type), element_name(parameter->type), element_name(parameter->type));
    return both_float ? ARGUMENT_IS_WRONG : ARGUMENT_IS_DOUBTFUL;
}

static argument_fit compare_scalar(const kernel_parameter *parameter, element_type type, error *why) {
    bool same_size = parameter->bytes == element_size(type);
    if (parameter->is_pointer && same_size && !element_is_float(type)) {
        return ARGUMENT_FITS; /* As `null` is passed. */
    }

    if (parameter->is_pointer) {
        error_set(why, ERROR_INVALID, "a scalar is passed, but the kernel takes a pointer; name a buffer");
    } else if (!parameter->is_known && !same_size) {
        error_set(why, ERROR_INVALID, "%s is passed, but the kernel takes a type of %zu bytes", element_name(type),
                  parameter->bytes);
    } else if (parameter->is_known && type != parameter->type &&
               (!same_size || element_is_float(type) || element_is_float(parameter->type))) {
        error_set(why, ERROR_INVALID, "%s is passed, but the kernel takes %s; write {\"%s\": ...}", element_name(type),
                  element_name(parameter->type), element_name(parameter->type));
    } else {
        return ARGUMENT_FITS;
    }
    return ARGUMENT_IS_WRONG;
}

static argument_fit compare_struct(const kernel_parameter *parameter, const plan_argument *argument, error *why) {
    if (parameter->is_pointer || parameter->is_known) {
        error_set(why, ERROR_INVALID, "a struct is passed, but the kernel takes %s",
                  parameter->is_pointer ? "a pointer" : element_name(parameter->type));
        return ARGUMENT_IS_WRONG;
    }
    error_set(why, ERROR_INVALID, "a struct of %zu bytes is passed, but the kernel takes one of %zu", argument->bytes,
              parameter->bytes);
    return argument->bytes == parameter->bytes ? ARGUMENT_FITS : ARGUMENT_IS_WRONG;
}

argument_fit signature_compare(const kernel_parameter *parameter, const plan *plan, const plan_argument *argument,
                               error *why) {
    switch (argument->kind) {
    case ARGUMENT_POINTER:
        return compare_pointer(parameter, plan, argument->pointer.buffer, why);
    case ARGUMENT_STRUCT:
        return compare_struct(parameter, argument, why);
    case ARGUMENT_TENSOR_MAP:
        error_set(why, ERROR_INVALID, "a tensor map is passed, but the kernel takes no CUtensorMap by value");
        return parameter->bytes == argument->bytes ? ARGUMENT_FITS : ARGUMENT_IS_WRONG;
    default:
        return compare_scalar(parameter, argument->kind == ARGUMENT_BOOL ? ELEMENT_BOOL : argument->type, why);
    }
}
