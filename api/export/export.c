#include "api/export/export.h"

#include <stdlib.h>
#include <string.h>

#include "api/export/cuda/export_cuda.h"
#include "api/export/data/export_data.h"
#include "api/export/header/export_header.h"
#include "api/export/submission/export_submission.h"
#include "base/chars.h"
#include "db/lookup/shipped.h"
#include "db/store/families.h"

static const export_format formats[] = {
    {"header", "text/x-c; charset=utf-8", "tuned.h", false, export_write_header},
    {"cuda", "text/x-c; charset=utf-8", "tuned.cu", false, export_write_cuda},
    {"submission", "text/x-python; charset=utf-8", "submission.py", false, export_write_submission},
    {"jsonl", "application/jsonl", "tuned.jsonl", true, export_write_lines},
    {"csv", "text/csv; charset=utf-8", "tuned.csv", true, export_write_csv},
    {"t4", "application/json", "tuned.t4.json", true, export_write_t4},
};

static const export_format *fail_unknown_format(const char *name, error *err) {
    text names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        text_printf(&names, "%s%s", i > 0 ? ", " : "", formats[i].name);
    }
    error_set(err, ERROR_USAGE, "there is no format \"%s\"; the formats are %s", name, text_string(&names));
    error_blame(err, "format");
    text_free(&names);
    return NULL;
}

const export_format *export_find_format(const export_request *request, error *err) {
    for (const export_format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (request->format && !string_equal(request->format, format->name)) {
            continue;
        }
        if (request->trials && !format->holds_trials) {
            error_set(err, ERROR_USAGE, "the format %s holds no trials; jsonl does", format->name);
            error_blame(err, "trials");
            return NULL;
        }
        if (request->max_configs > 0 && format->holds_trials) {
            error_set(err, ERROR_USAGE, "the format %s holds every result; only code can keep to a few configurations",
                      format->name);
            error_blame(err, "max_configs");
            return NULL;
        }
        if (request->revision && (format->write != export_write_header || request->family_count != 1)) {
            error_set(err, ERROR_USAGE, "a revision goes with the header of one family");
            error_blame(err, "revision");
            return NULL;
        }
        bool is_submission = format->write == export_write_submission;
        TRY_OR(export_check_sources(request, is_submission || format->write == export_write_cuda, err), return NULL);
        return export_check_submission(request, is_submission, err) ? format : NULL;
    }
    return fail_unknown_format(request->format, err);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A family that was named by its path needs no results: its code can be exported with the default. */
static bool add_named_by_path(catalog *families, const export_request *request, error *err) {
    size_t capacity = families->count;
    for (size_t i = 0; request->family_origins && i < request->family_count; i++) {
        if (!string_is_identifier(request->family_origins[i]) &&
            string_index(request->families[i], families->names, families->count) < 0) {
            TRY(array_reserve(&families->names, &capacity, families->count + 1, sizeof(char *), err));
            families->names[families->count++] = request->families[i];
            qsort(families->names, families->count, sizeof(char *), compare_names);
        }
    }
    return true;
}

/* In the catalog's order, so that the order of the request does not show in the output. */
static bool keep_families(catalog *families, const export_request *request, error *err) {
    for (size_t i = 0; i < request->family_count; i++) {
        if (string_index(request->families[i], families->names, families->count) < 0) {
            return families_fail_unknown(families, request->families[i], err);
        }
    }

    size_t kept = 0;
    for (size_t i = 0; i < families->count; i++) {
        if (request->family_count == 0 ||
            string_index(families->names[i], request->families, request->family_count) >= 0) {
            families->names[kept++] = families->names[i];
        }
    }
    families->count = kept;
    return true;
}

static bool resolve_names(export_selection *selection, const export_format *format, error *err) {
    const export_request *request = selection->request;
    TRY(families_list(selection->store, &selection->families, err));
    TRY(format->holds_trials || add_named_by_path(&selection->families, request, err));
    TRY(keep_families(&selection->families, request, err));
    TRY(gpus_load(selection->store, &selection->gpus, err));
    for (size_t i = 0; !format->holds_trials && i < selection->families.count; i++) {
        TRY(!shipped_covers(selection->families.names[i]) || gpus_add_shipped(&selection->gpus, err));
    }
    return request->leaderboard || gpus_keep(&selection->gpus, request->gpus, request->gpu_count, err);
}

static bool select_and_write(store *store, const export_request *request, const export_format *format, FILE *out,
                             error *err) {
    export_selection selection = {.store = store, .request = request};
    bool ok = resolve_names(&selection, format, err) && format->write(&selection, out, err);
    catalog_free(&selection.families);
    free(selection.gpus.items);
    return ok && (fflush(out) == 0 || error_set_errno(err, "cannot write the export"));
}

bool export_write(store *store, const export_request *request, FILE *out, error *err) {
    const export_format *format = export_find_format(request, err);
    return format && store_begin(store, STORE_READ, err) &&
           store_end(store, select_and_write(store, request, format, out, err), err);
}
