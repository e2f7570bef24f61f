#include <stdlib.h>

#include "api/export/cuda/export_cuda.h"
#include "api/export/cuda/standalone.h"
#include "base/chars.h"
#include "db/store/families.h"

typedef ARRAY(family_index *) family_index_list;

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
static bool add_family(const export_selection *selection, const char *name, family_index_list *families, error *err) {
    family *opened = families_open_sources(selection->store, origin_of(selection->request, name), err);
    if (!opened) {
        return err->code == ERROR_NOT_FOUND && selection->request->family_count == 0;
    }

    family_index *added = export_build_index(selection, opened, err);
    bool ok = added && array_push(families, added, err);
    if (!ok) {
        family_index_free(added);
    }
    return ok;
}

bool export_write_cuda(const export_selection *selection, FILE *out, error *err) {
    const export_request *request = selection->request;
    family_index_list families = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < selection->families.count; i++) {
        ok = add_family(selection, selection->families.names[i], &families, err);
    }

    text file = {0};
    ok = ok &&
         standalone_append((const family_index *const *)families.items, families.count, request->l2, request->shapes,
                           request->shape_count, &file, err) &&
         export_put(&file, out, err);
    text_free(&file);
    for (size_t i = 0; i < families.count; i++) {
        family_index_free(families.items[i]);
    }
    free(families.items);
    return ok;
}
