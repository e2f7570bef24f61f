#include "db/store/families.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/files.h"
#include "base/json_text.h"
#include "db/store/revisions.h"
#include "db/store/sql.h"
#include "kernels/manifest/manifest.h"

static bool load_revision(store *store, sql query, const char *name, family **result, error *err) {
    *result = NULL;
    bool ok = true;
    rows rows = sql_rows(store, query, err);
    if (rows_next(&rows)) {
        *result = manifest_load_revision(row_string(&rows, 0), err);
        ok = *result || error_prefix(err, "%s: the stored manifest of %s", store_path(store), name);
    }
    return rows_close(&rows) && ok;
}

static bool load_stored(store *store, const char *name, family **result, error *err) {
    return load_revision(store, SQL("SELECT content FROM current_revisions WHERE family = ?", value_string(name)), name,
                         result, err);
}

static bool keep_names(store *store, const char *installed_json, catalog *result, error *err) {
    rows rows = sql_rows(
        store,
        SQL("SELECT name FROM families UNION SELECT value FROM json_each(?) ORDER BY 1", value_string(installed_json)),
        err);
    ARRAY(const char *) names = {0};
    bool ok = true;
    while (ok && rows_next(&rows)) {
        const char *name = arena_string(&result->arena, row_string(&rows, 0), err);
        ok = name && array_push(&names, name, err);
    }
    free(result->names);
    result->names = names.items;
    result->count = names.count;
    return rows_close(&rows) && ok;
}

bool families_list(store *store, catalog *result, error *err) {
    if (!catalog_list(result, err)) {
        return false;
    }
    text installed = {0};
    text_append_json_strings(&installed, result->names, result->count);
    bool ok = text_check(&installed, err) && keep_names(store, installed.data, result, err);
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

family *families_load_revision(store *store, const char *name, const char *typed, error *err) {
    digest id;
    family *result = NULL;
    if (revisions_find(store, name, typed, &id, err)) {
        load_revision(store, SQL("SELECT content FROM revisions WHERE digest = ?", value_string(id.hex)), name, &result,
                      err);
    }
    return result;
}

/* *result stays NULL unless a family of this name can be read there. One that has a mistake is an error. */
static bool open_if_named(const char *path, const char *name, family **result, error *err) {
    if (access(path, R_OK) != 0) {
        return true;
    }
    family *opened = catalog_open(path, err);
    if (!opened) {
        return err->code != ERROR_INVALID ||
               error_prefix(err,
                            "cannot tell which results of %s still hold (--revision current asks without its sources)",
                            name);
    }
    *result = string_equal(opened->name, name) ? opened : NULL;
    family_free(*result ? NULL : opened);
    return true;
}

static bool open_origin(store *store, const char *name, family **result, error *err) {
    rows rows = sql_rows(store, SQL("SELECT origin FROM current_revisions WHERE family = ?", value_string(name)), err);
    bool ok = !rows_next(&rows) || open_if_named(row_string(&rows, 0), name, result, err);
    return rows_close(&rows) && ok;
}

bool families_find_sources(store *store, const char *name, family **result, error *err) {
    family *installed = catalog_load(name, err);
    TRY(installed || err->code == ERROR_NOT_FOUND);
    *result = installed && installed->origin ? installed : NULL;

    text here = {0};
    text_printf(&here, "%s/family.json", name);
    bool ok = *result || (text_check(&here, err) && open_if_named(here.data, name, result, err));
    ok = ok && (*result || !store || open_origin(store, name, result, err));
    text_free(&here);

    *result = ok && !*result ? installed : *result;
    family_free(*result == installed ? NULL : installed);
    return ok;
}

family *families_open(store *store, const char *name_or_path, error *err) {
    if (!string_is_identifier(name_or_path)) {
        return catalog_open(name_or_path, err);
    }
    family *sources = NULL;
    TRY_OR(families_find_sources(store, name_or_path, &sources, err), return NULL);
    if (sources && sources->origin) {
        return sources;
    }

    /* A built-in family gives way to the user's own kernel of that name. */
    family *stored = families_load(store, name_or_path, err);
    if (!stored && err->code == ERROR_NOT_FOUND && folder_exists(name_or_path)) {
        return catalog_open(name_or_path, err);
    }
    bool is_built_in = stored && sources && revisions_are_alike(stored, sources);
    family_free(is_built_in ? stored : sources);
    return is_built_in ? sources : stored;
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
