#include "kernels/source/dialect.h"

#include <string.h>

#include "base/chars.h"
#include "kernels/source/outline.h"

static bool file_has_host_code(const char *content) {
    if (strstr(content, "__CUDACC_RTC__") || !(strstr(content, "<<<") || strstr(content, "main"))) {
        return false;
    }
    cpp_token previous = {0};
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; previous = at, at = cpp_next(at)) {
        if (cpp_is(at, "<<<") || (cpp_is(previous, "int") && cpp_is(at, "main") && cpp_is(cpp_next(at), "("))) {
            return true;
        }
    }
    return false;
}

bool dialect_has_host_code(const source *source) {
    for (size_t i = 0; i <= source->header_count; i++) {
        header file = source_file(source, i);
        if (!file.library && file_has_host_code(file.content)) {
            return true;
        }
    }
    return false;
}

bool dialect_is_default_device(const char *option) {
    return string_equal(option, "-default-device") || string_equal(option, "--device-as-default-execution-space");
}

bool dialect_is_nvrtc_option(const char *option) {
    static const char *const names[] = {"device-int128", "device-float128", "minimal", "builtin-", "no-cache"};
    bool is_own = dialect_is_default_device(option);
    for (size_t i = 0; option[0] == '-' && i < COUNT_OF(names); i++) {
        is_own |= string_starts_with(option + strspn(option, "-"), names[i]);
    }
    return is_own;
}

/* Gives the first token of the count in `#pragma unroll COUNT`, if that has a name in it, and sets its end. */
static const char *find_unroll_count(cpp_token directive, const char **end) {
    cpp_token keyword = cpp_enter(directive);
    cpp_token unroll = cpp_next(keyword);
    if (!cpp_is(keyword, "pragma") || !cpp_is(unroll, "unroll")) {
        return NULL;
    }

    bool has_name = false;
    for (cpp_token at = cpp_next(unroll); at.kind != CPP_END; at = cpp_next(at)) {
        has_name |= at.kind == CPP_WORD;
        *end = cpp_end(at);
    }
    return has_name ? cpp_next(unroll).start : NULL;
}

void dialect_append_for_nvcc(const char *content, text *out) {
    const char *copied = content;
    for (cpp_token at = cpp_first(strstr(content, "unroll") ? content : ""); at.kind != CPP_END; at = cpp_next(at)) {
        const char *end = NULL;
        const char *count = at.kind == CPP_DIRECTIVE ? find_unroll_count(at, &end) : NULL;
        if (count && !memchr(at.start, '\n', (size_t)(count - at.start))) {
            text_append_bytes(out, copied, (size_t)(at.start - copied));
            text_printf(out, "TUNER_UNROLL(%.*s)", (int)(end - count), count);
            copied = end;
        }
    }
    text_append(out, copied);
}

bool dialect_append_as_device_code(const char *content, text *out, error *err) {
    outline found;
    bool ok = outline_read(content, &found, err);
    const char *copied = content;
    for (size_t i = 0; ok && i < found.functions.count; i++) {
        const function_definition *function = &found.functions.items[i];
        if (!function->has_execution_space && function->start >= copied) {
            text_append_bytes(out, copied, (size_t)(function->start - copied));
            text_append(out, "__device__ ");
            copied = function->start;
        }
    }
    text_append(out, copied);
    outline_free(&found);
    return ok;
}

static bool includes(const source *source, const char *name) {
    for (size_t i = 0; i <= source->header_count; i++) {
        const char *content = source_file(source, i).content;
        for (const char *at = content; (at = strstr(at, name)); at++) {
            if (at - content > 2 && strchr("<\"", at[-1]) && strchr(">\"", at[strlen(name)])) {
                return true;
            }
        }
    }
    return false;
}

static bool own_files_contain(const source *source, const char *part) {
    bool is_found = false;
    for (size_t i = 0; i <= source->header_count; i++) {
        header file = source_file(source, i);
        is_found |= !file.library && strstr(file.content, part);
    }
    return is_found;
}

/* <cuda.h> is no sign of it: most files that include it call nothing there, and not every toolkit has its stub. */
static bool calls_driver(const source *source) {
    return own_files_contain(source, "cuTensorMapEncode") && !own_files_contain(source, "GetDriverEntryPoint");
}

void dialect_append_libraries(const source *source, text *out) {
    static const char *const libraries[][2] = {
        {"cublas_v2.h", "cublas"},  {"cublasLt.h", "cublasLt"}, {"cusolverDn.h", "cusolver -lcublas"},
        {"cusparse.h", "cusparse"}, {"cufft.h", "cufft"},       {"curand.h", "curand"},
    };
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (includes(source, libraries[i][0])) {
            text_printf(out, " -l%s", libraries[i][1]);
        }
    }
    text_append(out, calls_driver(source) ? " -lcuda" : "");
}
