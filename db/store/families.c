#include "db/store/families.h"

#include <stdlib.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "db/store/sql.h"
#include "kernels/manifest/manifest.h"

static bool load_stored(store *store, const char *name, family **result, error *err) {
    *result = NULL;
    bool ok = true;
    rows rows = sql_rows(store, SQL("SELECT content FROM current_revisions WHERE family = ?", value_string(name)), err);
    if (rows_next(&rows)) {
        *result = manifest_load_revision(row_string(&rows, 0), err);
        ok = *result || error_prefix(err, "%s: the stored manifest of %s", store_path(store), name);
    }
    return rows_close(&rows) && ok;
}

static bool keep_names(const json_t *rows, catalog *result, error *err) {
    free(result->names);
    result->names = calloc(json_array_size(rows) + 1, sizeof *result->names);
    bool ok = result->names || error_out_of_memory(err);
    for (result->count = 0; ok && result->count < json_array_size(rows); result->count += ok) {
        const char *name = json_string_value(json_object_get(json_array_get(rows, result->count), "name"));
        result->names[result->count] = arena_string(&result->arena, name, err);
        ok = result->names[result->count] != NULL;
    }
    return ok;
}

bool families_list(store *store, catalog *result, error *err) {
    if (!catalog_list(result, err)) {
        return false;
    }
    text installed = {0};
    text_append_json_strings(&installed, result->names, result->count);

    sql query =
        SQL("SELECT name FROM families UNION SELECT value FROM json_each(?) ORDER BY 1", value_string(installed.data));
    json_t *rows = text_check(&installed, err) ? sql_list(store, query, err) : NULL;
    bool ok = rows && keep_names(rows, result, err);
    json_decref(rows);
    text_free(&installed);
    return ok;
}

bool families_fail_unknown(const catalog *known, const char *name, error *err) {
    suggestion guess = suggestion_among(name, known->names, known->count);
    error_set(err, ERROR_NOT_FOUND, "no family called \"%s\" is stored or installed%s", name, guess.hint);
    return error_blame(err, "family");
}

family *families_load(store *store, const char *name, error *err) {
    family *family = NULL;
    if (!load_stored(store, name, &family, err)) {
        return NULL;
    }
    family = family ? family : catalog_load(name, err);

    catalog known = {0};
    if (!family && err->code == ERROR_NOT_FOUND && families_list(store, &known, err) &&
        string_index(name, known.names, known.count) < 0) {
        families_fail_unknown(&known, name, err);
    }
    catalog_free(&known);
    return family;
}

family *families_open_sources(store *store, const char *name_or_path, error *err) {
    family *opened = catalog_open(name_or_path, err);
    family *stored = NULL;
    error ignored;
    if (!opened && err->code == ERROR_NOT_FOUND && load_stored(store, name_or_path, &stored, &ignored) && stored) {
        error_set(err, ERROR_NOT_FOUND,
                  "%s has results, but its sources are not installed; give its folder, or add the folder that holds "
                  "it to TUNER_PATH",
                  stored->name);
    }
    family_free(stored);

    if (opened && !family_check_tunable(opened, err)) {
        err->code = ERROR_NOT_FOUND;
        family_free(opened);
        return NULL;
    }
    return opened;
}
