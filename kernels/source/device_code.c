#include "kernels/source/device_code.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/map.h"
#include "kernels/source/code.h"
#include "kernels/source/declarations.h"
#include "kernels/source/dialect.h"

#define TORCH_NAMESPACES "torch at c10 py pybind11"
#define DEVICE_WORDS "__global__ __device__ __constant__ __shared__ __managed__ C10_DEVICE C10_HOST_DEVICE"

/* The names in std that NVRTC has at global scope, and those that extension.cuh defines. The rest are libcu++'s. */
#define GLOBAL_NAMES                                                                                                   \
    "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs floor fma "   \
    "fmax fmin fmod frexp hypot isfinite isinf isnan ldexp lgamma log log10 log1p log2 memcpy memset nearbyint pow "   \
    "printf remainder rint round signbit sin sinh sqrt tan tanh tgamma trunc"
#define DEFINED_NAMES                                                                                                  \
    "int8_t int16_t int32_t int64_t intptr_t uint8_t uint16_t uint32_t uint64_t uintptr_t size_t ptrdiff_t "           \
    "is_same is_same_v max min numeric_limits"

/* A declaration, or a #define, whose words are needed once one of its names is. */
typedef struct item {
    cpp_token first;
    const char *end;
    bool is_needed;
} item;

typedef struct mention {
    item *item;
    struct mention *next;
} mention;

typedef struct {
    arena memory;
    declaration_list declarations;
    item *items; /* By declaration. */
    map by_name; /* Of mention: the items that each name brings in. */
    map device_macros;
    map needed_words;
    map standard_names; /* Those after std::. */
    ARRAY(item *) pending;
    error *err;
} selection;

static bool is_torch_header(const char *name) {
    static const char *const prefixes[] = {"torch/", "ATen/", "c10/", "THC/", "pybind11/", "Python.h"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        found |= string_starts_with(name, prefixes[i]);
    }
    return found;
}

static bool is_device_header(const char *name) {
    static const char *const prefixes[] = {
        "cuda/",     "cub/",  "cooperative_groups", "cuda_fp", "cuda_bf", "cuda_pipel", "cuda_awb", "curand_kernel",
        "cuComplex", "mma.h", "math_const",         "thrust/", "cute/",   "cutlass/",   "nv/"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        found |= string_starts_with(name, prefixes[i]);
    }
    return found;
}

/* Where the name of an #include starts, at its quote or bracket; NULL for any other token. */
static const char *included_name(cpp_token token) {
    cpp_token keyword = token.kind == CPP_DIRECTIVE ? cpp_enter(token) : (cpp_token){0};
    return cpp_is(keyword, "include") && cpp_next(keyword).kind != CPP_END ? cpp_next(keyword).start : NULL;
}

/* The family's own files are all spelt in quotes by now. */
static bool is_host_include(cpp_token token) {
    const char *name = included_name(token);
    return name && (is_torch_header(name + 1) || string_starts_with(name, "\"cuda_runtime") ||
                    (*name == '<' && !is_device_header(name + 1)));
}

static bool uses_torch(const char *content) {
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; at = cpp_next(at)) {
        const char *name = included_name(at);
        if ((name && is_torch_header(name + 1)) || (cpp_among(at, "torch at c10") && cpp_is(cpp_next(at), "::"))) {
            return true;
        }
    }
    return false;
}

static bool has_launcher(json_t *node) {
    bool found = json_is_string(json_object_get(node, "call"));
    for (size_t i = 0; i < json_array_size(node); i++) {
        found |= has_launcher(json_array_get(node, i));
    }
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at)) {
        found |= has_launcher(json_object_iter_value(at));
    }
    return found;
}

static bool applies(const json_t *manifest, const header *files, size_t count) {
    bool is_asked = json_is_true(json_object_get(manifest, "only_device_code"));
    bool found =
        is_asked && dialect_has_host_code(&(source){"", "", files[0].content, files + 1, .header_count = count - 1});
    for (size_t i = 0; i < count; i++) {
        if (strstr(files[i].name, "c10/macros/")) {
            return false;
        }
        found |= !files[i].library && (uses_torch(files[i].content) || (is_asked && strstr(files[i].content, "std::")));
    }
    return found && !has_launcher((json_t *)manifest);
}

static bool need_item(selection *selection, item *item) {
    bool was_needed = item->is_needed;
    item->is_needed = true;
    return was_needed || array_push(&selection->pending, item, selection->err);
}

static bool need_word(selection *selection, const char *word, size_t length) {
    if (map_has(&selection->needed_words, word, length)) {
        return true;
    }
    TRY(map_put(&selection->needed_words, word, length, NULL, selection->err));
    for (const mention *at = map_get(&selection->by_name, word, length); at; at = at->next) {
        TRY(need_item(selection, at->item));
    }
    return true;
}

static bool need_tokens(selection *selection, cpp_token first, const char *end) {
    for (cpp_token at = first; at.kind != CPP_END && at.start < end; at = cpp_next(at)) {
        cpp_token member = cpp_is(at, "std") && cpp_is(cpp_next(at), "::") ? cpp_next(cpp_next(at)) : (cpp_token){0};
        TRY(member.kind != CPP_WORD ||
            map_put(&selection->standard_names, member.start, member.length, NULL, selection->err));
        TRY(at.kind != CPP_WORD || need_word(selection, at.start, at.length));
        TRY(at.kind != CPP_DIRECTIVE || need_tokens(selection, cpp_enter(at), end));
        at = cpp_is(at, "cuda") && cpp_is(cpp_next(cpp_next(at)), "std") ? cpp_next(cpp_next(at)) : at;
    }
    return true;
}

/* A kernel's name is in a step, and a type's may be a parameter's value. */
static bool need_manifest_words(selection *selection, json_t *node) {
    const char *string = json_string_value(node);
    TRY(!string || need_tokens(selection, cpp_first(string), string + strlen(string)));
    for (const char *quote = string; quote && (quote = strchr(quote, '\'')); quote++) {
        TRY(need_word(selection, quote + 1, string_word_length(quote + 1)));
    }

    for (size_t i = 0; i < json_array_size(node); i++) {
        TRY(need_manifest_words(selection, json_array_get(node, i)));
    }
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at)) {
        TRY(string_equal(json_object_iter_key(at), "description") ||
            need_manifest_words(selection, json_object_iter_value(at)));
    }
    return true;
}

static bool add_mention(selection *selection, cpp_token name, item *item) {
    mention *added = arena_new(&selection->memory, mention, 1, selection->err);
    TRY(added);
    *added = (mention){item, map_get(&selection->by_name, name.start, name.length)};
    return map_put(&selection->by_name, name.start, name.length, added, selection->err);
}

static bool is_for_device(const selection *selection, cpp_token first, const char *end) {
    for (cpp_token at = first; at.kind != CPP_END && at.start < end; at = cpp_next(at)) {
        if (cpp_among(at, DEVICE_WORDS) || map_has(&selection->device_macros, at.start, at.length)) {
            return true;
        }
    }
    return false;
}

/* An unused macro does no harm, so all stay. */
static bool add_macros(selection *selection, const char *content) {
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; at = cpp_next(at)) {
        if (at.kind != CPP_DIRECTIVE || !cpp_is(cpp_enter(at), "define")) {
            continue;
        }
        cpp_token name = cpp_next(cpp_enter(at));
        item *added = arena_new(&selection->memory, item, 1, selection->err);
        TRY(added && add_mention(selection, name, added));
        *added = (item){.first = cpp_next(name), .end = cpp_end(at)};
        TRY(!is_for_device(selection, added->first, added->end) ||
            map_put(&selection->device_macros, name.start, name.length, NULL, selection->err));
    }
    return true;
}

/* Whether it names more of PyTorch than its two types of 16 bits, or a namespace of the host's. */
static bool needs_host_libraries(const declaration *declaration) {
    bool is_using = cpp_is(declaration->first, "using");
    for (cpp_token at = declaration->first; at.kind != CPP_END && at.start < declaration->end; at = cpp_next(at)) {
        bool is_library = cpp_among(at, TORCH_NAMESPACES) || (is_using && cpp_is(at, "std"));
        bool is_scope = cpp_is(cpp_next(at), "::");
        if ((is_library && is_scope && !cpp_among(cpp_next(cpp_next(at)), "Half BFloat16")) ||
            (is_using && cpp_among(at, "py pybind11"))) {
            return true;
        }
    }
    return false;
}

/* What has no name is needed if it can be had. Host code never is, even where device code uses its name otherwise. */
static bool add_declaration(selection *selection, const declaration *declaration, item *item) {
    *item = (struct item){.first = declaration->first, .end = declaration->end};
    bool is_device_code = is_for_device(selection, item->first, item->end);
    if (declaration->kind == DECLARATION_NAMELESS) {
        bool suits = is_device_code || cpp_among(item->first, "using static_assert");
        return !suits || needs_host_libraries(declaration) || need_item(selection, item);
    }

    bool suits = is_device_code || declaration->kind == DECLARATION_TYPE || declaration->kind == DECLARATION_CONSTANT;
    for (size_t i = 0; suits && i < declaration->name_count; i++) {
        TRY(add_mention(selection, selection->declarations.names.items[declaration->first_name + i], item));
    }
    return true;
}

static bool select_declarations(selection *selection, const json_t *manifest, const header *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TRY(add_macros(selection, files[i].content));
        TRY(files[i].library || declarations_read(files[i].content, &selection->declarations, selection->err));
    }

    size_t total = selection->declarations.found.count;
    TRY(selection->items = arena_new(&selection->memory, item, total, selection->err));
    for (size_t i = 0; i < total; i++) {
        TRY(add_declaration(selection, &selection->declarations.found.items[i], &selection->items[i]));
    }

    TRY(need_manifest_words(selection, (json_t *)manifest));
    while (selection->pending.count > 0) {
        const item *next = selection->pending.items[--selection->pending.count];
        TRY(need_tokens(selection, next->first, next->end));
    }
    return true;
}

static void append_or_blank(const char *start, const char *end, bool stays, text *out) {
    text_append_bytes(out, start, stays ? (size_t)(end - start) : 0);
    for (const char *at = start; !stays && at < end; at++) {
        text_append(out, *at == '\n' ? "\n" : "");
    }
}

/* *position is that of the file's first declaration, and is moved past its last. Directives stay, inside those too. */
static void append_needed(const selection *selection, const char *content, size_t *position, text *out) {
    const char *copied = content;
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; at = cpp_next(at)) {
        const item *item = *position < selection->declarations.found.count ? &selection->items[*position] : NULL;
        bool is_inside = item && item->first.limit == at.limit && item->first.start <= at.start;
        bool stays = at.kind == CPP_DIRECTIVE ? !is_host_include(at) : !is_inside || item->is_needed;
        bool follows_inside = is_inside && !item->is_needed && at.start > item->first.start;
        append_or_blank(copied, at.start, !follows_inside, out);
        append_or_blank(at.start, cpp_end(at), stays, out);
        copied = cpp_end(at);
        *position += is_inside && cpp_end(at) >= item->end;
    }
    text_append(out, copied);
}

static void append_prelude(const selection *selection, text *out) {
    text_append(out, code_text(CODE_EXTENSION));
    for (const map_entry *at = selection->standard_names.entries; at; at = map_next(at)) {
        cpp_token name = cpp_first(map_key(at));
        if (cpp_among(name, GLOBAL_NAMES)) {
            text_printf(out, "TUNER_STD_FROM(, %s)\n", map_key(at));
        } else if (!cpp_among(name, DEFINED_NAMES)) {
            text_printf(out,
                        "#include <cuda/std/array>\n#include <cuda/std/type_traits>\n#include <cuda/std/utility>\n"
                        "TUNER_STD_FROM(::cuda::std, %s)\n",
                        map_key(at));
        }
    }
    text_append(out, "#line 1\n");
}

/* nvcc lets device code call constexpr functions, and keeps a class's host functions out of its way. NVRTC does
 * neither. */
static bool rewrite_file(const selection *selection, bool is_first, size_t *position, header *file, arena *memory) {
    text needed = {0};
    text whole = {0};
    append_needed(selection, file->content, position, &needed);
    if (is_first) {
        append_prelude(selection, &whole);
    }

    error *err = selection->err;
    bool ok = text_check(&needed, err) && dialect_append_as_device_code(text_string(&needed), &whole, err) &&
              text_check(&whole, err);
    ok = ok && (file->content = arena_string(memory, text_string(&whole), err));
    text_free(&needed);
    text_free(&whole);
    return ok;
}

bool device_code_take(const json_t *manifest, header *files, size_t count, arena *memory, error *err) {
    if (!applies(manifest, files, count)) {
        return true;
    }

    selection selection = {.err = err};
    bool ok = select_declarations(&selection, manifest, files, count);
    for (size_t i = 0, position = 0; ok && i < count; i++) {
        ok = files[i].library || rewrite_file(&selection, i == 0, &position, &files[i], memory);
    }

    declarations_free(&selection.declarations);
    map_free(&selection.by_name);
    map_free(&selection.device_macros);
    map_free(&selection.needed_words);
    map_free(&selection.standard_names);
    free((void *)selection.pending.items);
    arena_free(&selection.memory);
    return ok;
}
