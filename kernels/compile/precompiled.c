#include "kernels/compile/precompiled.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/chars.h"
#include "kernels/source/constants.h"

/*
 * What is compiled in a source's place: its opening includes, its macros, and then an #include of the source itself,
 * which keeps the line numbers. #line would do that too, but NVRTC then makes no precompiled header.
 */
typedef struct {
    text content;
    ARRAY(header) headers;
    ARRAY(const char *) options;
    digest key;
} rewrite;

/* The length of the opening run of `#include <...>` lines and comments, up to the end of the last such line. */
static size_t opening_includes(const char *content) {
    size_t length = 0;
    for (const char *at = content; *at;) {
        at += strspn(at, " \t\n");
        const char *line_end = at + strcspn(at, "\n");
        const char *comment_end = string_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (comment_end) {
            at = comment_end + 2;
        } else if (string_starts_with(at, "#include <") && *line_end && !memmem(at, (size_t)(line_end - at), "/*", 2) &&
                   line_end[-1] != '\\') {
            at = line_end + 1;
            length = (size_t)(at - content);
        } else if (string_starts_with(at, "//") && line_end[-1] != '\\') {
            at = line_end;
        } else {
            break;
        }
    }
    return length;
}

static bool is_own_macro(const char *option) {
    if (!string_starts_with(option, "-D") || strpbrk(option, "\n\\\"'") || macro_is_for_toolkit(option + 2)) {
        return false;
    }
    size_t length = string_word_length(option + 2);
    return length > 0 && option[2 + length] == '=';
}

static bool rewrite_kernel(const plan_kernel *kernel, size_t opening, int compute_capability, rewrite *result,
                           error *err) {
    const source *file = kernel->source;
    text identity = {0};
    text_printf(&identity, "%d %s %s", compute_capability, file->path, file->digest.hex);
    text_append_bytes(&result->content, file->content, opening);
    text_append(&result->content, "#pragma nv_hdrstop\n");

    bool ok = true;
    for (size_t i = 0; ok && i < kernel->option_count; i++) {
        const char *option = kernel->options[i];
        if (is_own_macro(option)) {
            int length = (int)string_word_length(option + 2);
            text_printf(&result->content, "#define %.*s %s\n", length, option + 2, option + 3 + length);
        } else {
            text_printf(&identity, "\n%s", option);
            ok = array_push(&result->options, option, err);
        }
    }

    text_printf(&result->content, "#include \"%s\"\n", file->path);

    ok = ok && array_push(&result->headers, source_file(file, 0), err);
    for (size_t i = 0; ok && i < file->header_count; i++) {
        ok = array_push(&result->headers, file->headers[i], err);
    }
    ok = ok && text_check(&identity, err) && text_check(&result->content, err);
    result->key = digest_of(text_string(&identity), identity.length);
    text_free(&identity);
    return ok;
}

static void keep(precompiled *cache, const digest *key, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    cache->gave_up = descriptor < 0;
    if (descriptor >= 0) {
        if (cache->kept.hex[0]) {
            close(cache->descriptor);
        }
        cache->descriptor = descriptor;
        cache->kept = *key;
    }
}

static bool compile_rewritten(precompiled *cache, const nvrtc *nvrtc, const plan_kernel *kernel, rewrite *rewritten,
                              int compute_capability, binary *result, error *err) {
    bool creates = !digest_equal(&cache->kept, &rewritten->key);
    text option = {0};
    if (creates) {
        text_printf(&option, "--create-pch=%s/%d.pch", cache->folder, (int)getpid());
    } else {
        text_printf(&option, "--use-pch=/proc/self/fd/%d", cache->descriptor);
    }

    source file = {.path = "tuner-precompiled.cu",
                   .content = rewritten->content.data,
                   .headers = rewritten->headers.items,
                   .header_count = rewritten->headers.count};
    bool ok = text_check(&option, err) && array_push(&rewritten->options, option.data, err) &&
              array_push(&rewritten->options, "--pch-messages=false", err);
    plan_kernel quick = {&file, kernel->name, rewritten->options.items, .option_count = rewritten->options.count};
    ok = ok && nvrtc_compile(nvrtc, &quick, compute_capability, result, err);

    if (creates && option.data) {
        const char *path = strchr(option.data, '=') + 1;
        keep(cache, &rewritten->key, path);
        unlink(path);
    }
    text_free(&option);
    return ok;
}

bool precompiled_compile(precompiled *cache, const nvrtc *nvrtc, const plan_kernel *kernel, int compute_capability,
                         binary *result, error *err) {
    size_t opening = kernel->source->content && !cache->gave_up ? opening_includes(kernel->source->content) : 0;
    rewrite rewritten = {0};
    *result = (binary){0};

    if (opening > 0 && rewrite_kernel(kernel, opening, compute_capability, &rewritten, err)) {
        bool worth_it = !cache->kept.hex[0] || digest_equal(&rewritten.key, &cache->kept) ||
                        digest_equal(&rewritten.key, &cache->missed);
        cache->missed = rewritten.key;
        if (worth_it) {
            compile_rewritten(cache, nvrtc, kernel, &rewritten, compute_capability, result, err);
        }
    }
    text_free(&rewritten.content);
    free(rewritten.headers.items);
    free(rewritten.options.items);

    /* A failure is only believed when the source as written gives it too. */
    if (result->cubin_size > 0) {
        return true;
    }
    binary_free(result);
    return nvrtc_compile(nvrtc, kernel, compute_capability, result, err);
}
