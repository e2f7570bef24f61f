#include "kernels/source/rewrite.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/files.h"
#include "kernels/model/launcher.h"
#include "kernels/source/constants.h"

enum {
    MAX_FILE_BYTES = 16 << 20
};

/* Gives its position among the files, reading it when it is new. */
static bool find_file(source_rewrite *rewrite, const source *source, const char *name, size_t *position, error *err) {
    char given[2 * PATH_MAX];
    char path[PATH_MAX];
    snprintf(given, sizeof given, "%s%s", name[0] == '/' ? "" : source->folder, name);
    TRY(realpath(given, path) || error_set_errno(err, "cannot read %s", given));
    for (*position = 0; *position < rewrite->files.count; ++*position) {
        if (string_equal(rewrite->files.items[*position].path, path)) {
            return true;
        }
    }

    text content = {0};
    rewritten_file added = {.path = arena_string(&rewrite->memory, path, err)};
    bool ok = added.path && file_read(path, MAX_FILE_BYTES, &content, err) &&
              (added.content = arena_string(&rewrite->memory, text_string(&content), err));
    text_free(&content);
    return ok && array_push(&rewrite->files, added, err);
}

static bool add_edit(source_rewrite *rewrite, rewritten_file *file, constant_site site, const char *value, error *err) {
    text spaced = {0};
    text_printf(&spaced, "%s%s", site.length > 0 ? "" : " ", value);
    edit added = {site.offset, site.length, arena_string(&rewrite->memory, text_string(&spaced), err)};
    bool ok = text_check(&spaced, err) && added.replacement;
    text_free(&spaced);
    TRY(ok);

    size_t position = 0;
    while (position < file->edits.count && file->edits.items[position].offset < site.offset) {
        position++;
    }
    if (position < file->edits.count && file->edits.items[position].offset == site.offset) {
        const char *other = file->edits.items[position].replacement;
        return string_equal(other, added.replacement) ||
               error_set(err, ERROR_INVALID,
                         "%s:%d: one step sets this constant to %s and another to %s, so no patch has both; "
                         "`tuner export --format cuda` does",
                         file->path, line_of(file->content, file->content + site.offset), other, value);
    }

    TRY(array_push(&file->edits, added, err));
    edit *place = &file->edits.items[position];
    memmove(place + 1, place, (file->edits.count - 1 - position) * sizeof *place);
    *place = added;
    return true;
}

/* `positions` leads from the source's files to the rewrite's. */
static bool add_macro(source_rewrite *rewrite, const source *on_disk, const size_t *positions, option_list options,
                      const char *option, error *err) {
    size_t length = strcspn(option, "=");
    const char *name = arena_copy(&rewrite->memory, option + strlen("-D"), length - strlen("-D"), err);
    constant_binding binding = {0};
    bool ok = name && constant_bind(on_disk, name, options, &binding, err);
    for (size_t i = 0; ok && i < binding.sites.count; i++) {
        constant_site site = binding.sites.items[i];
        ok = add_edit(rewrite, &rewrite->files.items[positions[site.file]], site, option + length + 1, err);
    }
    free(binding.sites.items);

    bool is_undefined = ok && binding.needs_macro && !string_equal(name, TUNER_LAUNCHER_SETUP) &&
                        string_index(option, rewrite->undefined.items, rewrite->undefined.count) < 0;
    return ok && (!is_undefined || array_push(&rewrite->undefined, option, err));
}

/* The loaded text has other line ends and other spellings of its includes, so the search is made again. */
static bool add_kernel(source_rewrite *rewrite, const plan_kernel *kernel, error *err) {
    source on_disk = *kernel->source;
    header *files = arena_new(&rewrite->memory, header, on_disk.header_count + 1, err);
    size_t *positions = arena_new(&rewrite->memory, size_t, on_disk.header_count + 1, err);
    TRY(files && positions);
    for (size_t i = 0; i <= on_disk.header_count; i++) {
        files[i] = source_file(kernel->source, i);
        TRY(find_file(rewrite, &on_disk, files[i].name, &positions[i], err));
        files[i].content = rewrite->files.items[positions[i]].content;
    }
    on_disk.content = files[0].content;
    on_disk.headers = files + 1;

    option_list options = {kernel->options, kernel->option_count, kernel->macro_count};
    for (size_t i = options.count - options.macro_count; i < options.count; i++) {
        TRY(add_macro(rewrite, &on_disk, positions, options, options.items[i], err));
    }
    return true;
}

bool source_rewrite_find(const plan *plan, source_rewrite *result, error *err) {
    *result = (source_rewrite){0};
    for (size_t i = 0; i < plan->kernels.count; i++) {
        const plan_kernel *kernel = &plan->kernels.items[i];
        TRY(kernel->macro_count == 0 || !kernel->source->folder || add_kernel(result, kernel, err));
    }
    return true;
}

void source_rewrite_free(source_rewrite *rewrite) {
    for (size_t i = 0; i < rewrite->files.count; i++) {
        free(rewrite->files.items[i].edits.items);
    }
    free(rewrite->files.items);
    free(rewrite->undefined.items);
    arena_free(&rewrite->memory);
}
