#include "db/import/foreign/foreign.h"

#include <stdlib.h>

#include "base/chars.h"
#include "base/json_lines.h"
#include "db/import/foreign/python_json.h"
#include "db/import/foreign/results.h"
#include "db/import/foreign/unpack.h"

#define FORMATS "a JSON Lines export of tuner's, T4 results, a Kernel Tuner cache or Kernel Launcher wisdom"

typedef enum {
    LAYOUT_EXPORT,
    LAYOUT_WISDOM,
    LAYOUT_DOCUMENT
} layout;

/* Formats with a record on each line are told by a key of the first. If it is too long, their readers say so. */
static layout layout_of(const char *content) {
    json_lines lines = {.rest = content, .is_unlimited = true};
    json_t *first = NULL;
    error ignored;
    layout found = !json_lines_next(&lines, &first, &ignored)     ? LAYOUT_DOCUMENT
                   : json_object_get(first, "type")               ? LAYOUT_EXPORT
                   : json_object_get(first, "tunable_parameters") ? LAYOUT_WISDOM
                                                                  : LAYOUT_DOCUMENT;
    json_decref(first);
    json_lines_free(&lines);
    return found;
}

static bool read_document(foreign_results *results, const char *name, const char *content, text *warnings, error *err) {
    bool was_cut = false;
    json_t *root = python_json_parse(name, content, &was_cut, err);
    if (!root) {
        error cause = *err;
        return error_set(err, cause.code, "%s; an import is " FORMATS, cause.message);
    }

    bool ok = results_keep(results, root, err) != NULL;
    if (ok && json_is_object(json_object_get(root, "cache"))) {
        ok = results_from_cache(results, root, err);
    } else if (ok && json_is_array(json_object_get(root, "results"))) {
        ok = results_from_t4(results, root, err);
    } else if (ok) {
        ok = error_set(err, ERROR_INVALID, "this is not " FORMATS);
    }

    if (ok && was_cut) {
        text_printf(warnings,
                    "warning: %s was never closed, as after an interrupted run; its %zu whole records are read\n", name,
                    results->items.count);
    }
    return ok || error_prefix(err, "%s", name);
}

static bool convert(const char *content, layout layout, const char *name, const import_hints *hints, FILE *out,
                    text *warnings, error *err) {
    foreign_results results = {.hints = hints, .kept = json_array()};
    bool ok = layout == LAYOUT_WISDOM ? results_from_wisdom(&results, content, err) || error_prefix(err, "%s", name)
                                      : read_document(&results, name, content, warnings, err);
    ok = ok && (results_write(&results, out, err) || error_prefix(err, "%s", name));
    if (ok && results.overrode_hint) {
        text_printf(warnings, "warning: %s gives its own GPU or problem size, which is kept\n", name);
    }

    free(results.items.items);
    json_decref(results.kept);
    return ok;
}

bool foreign_convert(FILE *in, const char *name, const import_hints *hints, FILE *out, text *warnings, error *err) {
    text content = {0};
    bool ok = unpack_file(in, &content, err) || error_prefix(err, "%s", name);
    const char *start = string_after_bom(text_string(&content));

    layout layout = ok ? layout_of(start) : LAYOUT_DOCUMENT;
    ok = ok && (layout == LAYOUT_EXPORT ? text_write(&content, out, "the export", err)
                                        : convert(start, layout, name, hints, out, warnings, err));
    text_free(&content);
    return ok && (fflush(out) == 0 || error_set_errno(err, "cannot convert %s", name));
}
