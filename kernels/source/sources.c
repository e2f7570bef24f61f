#include "kernels/source/sources.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/chars.h"
#include "base/files.h"
#include "base/map.h"
#include "kernels/source/code.h"
#include "kernels/source/device_code.h"
#include "kernels/source/dialect.h"
#include "kernels/source/includes.h"

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_HEADERS = 4096,
    MIN_LIBRARY_BYTES = 256 << 10
};

/* A source (first) and the headers found so far. */
typedef struct {
    ARRAY(header) found;
    map names; /* Each to the same name, in the family's arena. */
} file_list;

/* Appends a relative or absolute path to a folder, dropping each "." and each "name/..". */
static void path_join(text *path, const char *relative, size_t length) {
    if (length > 0 && relative[0] == '/') {
        text_truncate(path, 0);
        text_append(path, "/");
    }

    for (const char *end = relative + length; relative < end;) {
        const char *slash = memchr(relative, '/', (size_t)(end - relative));
        size_t size = (size_t)((slash ? slash + 1 : end) - relative);
        const char *before = path->length > 1 ? memrchr(path->data, '/', path->length - 1) : NULL;
        size_t last = before ? (size_t)(before + 1 - path->data) : 0;
        bool has_name = path->length > last + 1 && !string_equal(text_string(path) + last, "../");

        if (size == 3 && string_starts_with(relative, "../") && has_name) {
            text_truncate(path, last);
        } else if (relative[0] != '/' && !(size == 2 && string_starts_with(relative, "./"))) {
            text_append_bytes(path, relative, size);
        }
        relative += size;
    }
}

/* `name` leads from the manifest's folder. */
static bool read_file(const source_finder *finder, const char *name, text *content, error *err) {
    text path = {0};
    text_append(&path, name[0] == '/' ? "" : finder->folder);
    if (finder->files) {
        path_join(&path, name, strlen(name));
    } else {
        text_append(&path, name); /* The system resolves "..", which may leave a linked folder. */
    }

    bool ok = text_check(&path, err);
    const embedded_file *file = finder->files ? embedded_find(finder->files, text_string(&path)) : NULL;
    if (file) {
        text_append(content, file->data);
    } else if (finder->files || folder_exists(text_string(&path))) {
        ok = error_set(err, ERROR_NOT_FOUND, "%s: no such file", text_string(&path));
    } else {
        ok = ok && file_read(text_string(&path), MAX_FILE_BYTES, content, err);
    }

    if (ok && strlen(text_string(content)) != content->length) {
        ok = error_set(err, ERROR_INVALID, "%s holds NUL bytes, as UTF-16 does; save it as UTF-8", text_string(&path));
    }
    text_free(&path);
    return ok && text_check(content, err);
}

/* Gives the lasting copy of the name, adding the file when it is new. */
static const char *add_file(const source_finder *finder, const char *name, file_list *files, error *err) {
    const char *known = map_get(&files->names, name, strlen(name));
    if (known) {
        return known;
    }
    if (files->found.count > MAX_HEADERS) {
        error_set(err, ERROR_LIMIT, "%s includes more than %d files", files->found.items[0].name, MAX_HEADERS);
        return NULL;
    }

    arena *arena = &finder->family->arena;
    text content = {0};
    header file = {0};
    bool ok = read_file(finder, name, &content, err) && (file.name = arena_string(arena, name, err)) &&
              (file.content = arena_string(arena, text_string(&content), err));
    text_free(&content);
    ok = ok && array_push(&files->found, file, err) &&
         map_put(&files->names, name, strlen(name), (void *)file.name, err);
    return ok ? file.name : NULL;
}

/* Appends an `include` folder as the names of its files begin. */
static void append_folder(const char *folder, text *name) {
    text slashed = {0};
    text_printf(&slashed, "%s/", folder[0] ? folder : ".");
    path_join(name, text_string(&slashed), slashed.length);
    name->failed |= slashed.failed;
    text_free(&slashed);
}

/* Sets *found to the included file's name, or to NULL if it is not the family's, and so is left to the compiler. */
static bool resolve_include(const source_finder *finder, const char *includer, header_name included, file_list *files,
                            const char **found, error *err) {
    *found = NULL;
    bool ok = true;
    for (size_t i = included.is_quoted ? 0 : 1; ok && !*found && i <= finder->include_folder_count; i++) {
        text name = {0};
        if (i == 0) {
            const char *slash = strrchr(includer, '/');
            path_join(&name, includer, slash ? (size_t)(slash + 1 - includer) : 0);
        } else {
            append_folder(finder->include_folders[i - 1], &name);
        }
        path_join(&name, included.start, included.length);

        *found = text_check(&name, err) ? add_file(finder, text_string(&name), files, err) : NULL;
        ok = *found || err->code == ERROR_NOT_FOUND;
        text_free(&name);
    }
    return ok;
}

/* For `#include MACRO`. An option comes first, since a file's own definition is then its default. */
static bool expand_header_macro(const family *family, const file_list *files, const char *macro, header_name *result) {
    header_macro search = {.macro = macro, .macro_length = string_word_length(macro)};
    for (size_t i = 0; i < family->option_count; i++) {
        header_macro_add_option(&search, family->options[i]);
    }
    for (size_t i = search.count > 0 ? files->found.count : 0; i < files->found.count; i++) {
        header_macro_add_file(&search, files->found.items[i].content);
    }
    *result = search.first;
    return search.count == 1;
}

/* Gives an included file its one spelling, so that `#pragma once` holds, and moves *at past what that replaces. */
static bool rewrite_include(const source_finder *finder, const char *includer, const char **at, file_list *files,
                            text *out, error *err) {
    const char *operand = include_operand(*at);
    if (!operand) {
        return true;
    }

    header_name name;
    size_t macro_length = string_word_length(operand);
    bool is_named = macro_length > 0 ? expand_header_macro(finder->family, files, operand, &name)
                                     : header_name_read(operand, &name);
    const char *found = NULL;
    TRY(!is_named || resolve_include(finder, includer, name, files, &found, err));
    if (found) {
        text_printf(out, "#include \"%s\"", found);
        *at = operand + (macro_length > 0 ? macro_length : name.length + 2);
    }
    return true;
}

/* The compilers never see the family's folders, so each `__has_include` of a file there is answered for them. */
static bool rewrite_has_include(const source_finder *finder, const char *includer, const char **at, const char *end,
                                file_list *files, text *out, error *err) {
    header_name name;
    const char *after = *at;
    for (const char *test; (test = has_include_find(after, end, &name, &after));) {
        const char *found;
        TRY(resolve_include(finder, includer, name, files, &found, err));
        if (found) {
            text_printf(out, "%.*s(1)", (int)(test - *at), *at);
            *at = after;
        }
    }
    return true;
}

/* Also drops what Windows editors add. */
static bool follow_includes(const source_finder *finder, size_t position, file_list *files, error *err) {
    const header file = files->found.items[position];
    text clean = {0};
    bool ok = true;

    bool continues_directive = false;
    const char *line = string_after_bom(file.content);
    while (ok && *line) {
        const char *end = line + strcspn(line, "\n");
        bool is_directive = continues_directive || line[strspn(line, " \t")] == '#';
        const char *ending = end - (end > line && end[-1] == '\r');
        continues_directive = is_directive && ending > line && ending[-1] == '\\';

        ok = !is_directive || (rewrite_include(finder, file.name, &line, files, &clean, err) &&
                               rewrite_has_include(finder, file.name, &line, end, files, &clean, err));
        text_append_bytes(&clean, line, (size_t)(ending - line));
        text_append(&clean, "\n");
        line = *end ? end + 1 : end;
    }

    ok = ok && text_check(&clean, err) &&
         (files->found.items[position].content = arena_string(&finder->family->arena, text_string(&clean), err));
    text_free(&clean);
    return ok;
}

static bool mark_library(const source_finder *finder, const char *prefix, file_list *files, error *err) {
    size_t bytes = 0;
    for (size_t i = 0; i < files->found.count; i++) {
        bytes += string_starts_with(files->found.items[i].name, prefix) ? strlen(files->found.items[i].content) : 0;
    }
    if (bytes < MIN_LIBRARY_BYTES || finder->files || string_starts_with(files->found.items[0].name, prefix)) {
        return true;
    }

    text path = {0};
    text_printf(&path, "%s%s", prefix[0] == '/' ? "" : finder->folder, prefix);
    char *resolved = realpath(text_string(&path), NULL);
    const char *library = arena_string(&finder->family->arena, resolved ? resolved : text_string(&path), err);
    free(resolved);
    text_free(&path);

    for (header *file = files->found.items; file < files->found.items + files->found.count; file++) {
        if (!file->library && string_starts_with(file->name, prefix)) {
            file->library = library;
            file->name_in_library = file->name + strlen(prefix);
        }
    }
    return library != NULL;
}

static bool read_files(const source_finder *finder, const char *path, file_list *files, error *err) {
    TRY(add_file(finder, path, files, err));
    for (size_t i = 0; i < files->found.count; i++) {
        TRY(follow_includes(finder, i, files, err));
    }

    for (size_t i = 0; i < finder->include_folder_count; i++) {
        text prefix = {0};
        append_folder(finder->include_folders[i], &prefix);
        bool ok = text_check(&prefix, err) && mark_library(finder, text_string(&prefix), files, err);
        text_free(&prefix);
        TRY(ok);
    }
    return true;
}

/* The built-in families must work where there is no nvcc, so they never lean on it. */
static compiler_kind choose_compiler(const source_finder *finder, const source *source) {
    if (finder->compiler != COMPILER_AUTO) {
        return finder->compiler;
    }
    bool needs_nvrtc = finder->files != NULL;
    for (size_t i = 0; i < finder->family->option_count; i++) {
        needs_nvrtc |= dialect_is_default_device(finder->family->options[i]);
    }
    return needs_nvrtc ? COMPILER_NVRTC : dialect_has_host_code(source) ? COMPILER_NVCC : COMPILER_AUTO;
}

static bool take_digest(const source_finder *finder, source *source, error *err) {
    text parts = {0};
    for (size_t i = 0; i <= source->header_count; i++) {
        const char *content = source_file(source, i).content;
        text_append(&parts, digest_of(content, strlen(content)).hex);
    }
    bool is_chosen = source->compiler == COMPILER_NVCC || finder->compiler != COMPILER_AUTO;
    text_append(&parts, is_chosen ? compiler_names[source->compiler] : "");
    text_append(&parts, source->is_device_code ? "device" : "");
    source->digest = digest_of(text_string(&parts), parts.length);
    bool ok = text_check(&parts, err);
    text_free(&parts);
    return ok;
}

static bool load(const source_finder *finder, source *source, error *err) {
    file_list files = {0};
    bool ok = read_files(finder, source->path, &files, err) && files.found.items;
    const char *whole = ok ? files.found.items[0].content : NULL;
    ok = ok && (!finder->manifest ||
                device_code_take(finder->manifest, files.found.items, files.found.count, &finder->family->arena, err));
    header *kept = ok ? arena_new(&finder->family->arena, header, files.found.count, err) : NULL;
    if (kept) {
        memcpy(kept, files.found.items, files.found.count * sizeof *kept);
        source->folder = finder->files ? NULL : finder->folder;
        source->content = kept[0].content;
        source->headers = kept + 1;
        source->header_count = files.found.count - 1;
        source->compiler = choose_compiler(finder, source);
        source->is_device_code =
            source->content != whole || json_is_true(json_object_get(finder->manifest, "only_device_code"));
    }
    free(files.found.items);
    map_free(&files.names);
    return kept && take_digest(finder, source, err);
}

bool sources_recall(const source_finder *finder, const char *path, digest *result, error *err) {
    const char *hex = json_string_value(json_object_get(finder->digests, path));
    return (hex && digest_parse(hex, result)) ||
           error_set(err, ERROR_INVALID, "the revision lacks the digest of %s", path);
}

const source *sources_find(const source_finder *finder, const char *path, error *err) {
    family *family = finder->family;
    for (const source *known = family->sources; known; known = known->next) {
        if (string_equal(known->path, path)) {
            return known;
        }
    }

    source *added = arena_new(&family->arena, source, 1, err);
    if (!added || !(added->path = arena_string(&family->arena, path, err)) ||
        !(finder->digests ? sources_recall(finder, path, &added->digest, err) : load(finder, added, err))) {
        return NULL;
    }
    added->next = family->sources;
    family->sources = added;
    return added;
}

const source *sources_find_added(const source_finder *finder, const char *path, error *err) {
    source_finder own = {finder->family, "", added_code, .digests = finder->digests};
    return sources_find(&own, path, err);
}
