#include <stdlib.h>

#include "base/chars.h"
#include "db/exchange/export.h"
#include "db/standalone/standalone.h"
#include "db/store/families.h"

typedef ARRAY(standings *) standings_list;

bool export_check_sources(const export_request *request, bool format_holds_sources, error *err) {
    if (format_holds_sources && !request->family_origins) {
        error_set(err, ERROR_USAGE, "a server hands out no sources; import its jsonl, and export cuda from that");
        return error_blame(err, "format");
    }
    return request->shape_count == 0 || (format_holds_sources && request->family_count == 1) ||
           error_set(err, ERROR_USAGE, "--shape goes with --format cuda and one --family");
}

/* Where the sources are: as the family was typed, if it was. */
static const char *origin_of(const export_request *request, const char *name) {
    int position = string_index(name, request->families, request->family_count);
    return position >= 0 ? request->family_origins[position] : name;
}

/* One that has only results is passed over, unless it was asked for. */
static bool add_family(const export_selection *selection, const char *name, standings_list *families, error *err) {
    family *opened = families_open_sources(selection->store, origin_of(selection->request, name), err);
    if (!opened) {
        return err->code == ERROR_NOT_FOUND && selection->request->family_count == 0;
    }

    standings *added = standings_build(selection->store, opened, &selection->gpus, err);
    bool ok = added && array_push(families, added, err);
    if (!ok) {
        standings_free(added);
    }
    return ok;
}

bool export_write_cuda(const export_selection *selection, FILE *out, error *err) {
    const export_request *request = selection->request;
    standings_list families = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < selection->families.count; i++) {
        ok = add_family(selection, selection->families.names[i], &families, err);
    }

    text file = {0};
    ok = ok &&
         standalone_append((const standings *const *)families.items, families.count, request->l2, request->shapes,
                           request->shape_count, &file, err) &&
         export_put(&file, out, err);
    text_free(&file);
    for (size_t i = 0; i < families.count; i++) {
        standings_free(families.items[i]);
    }
    free(families.items);
    return ok;
}
