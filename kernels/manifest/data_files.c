#include "kernels/manifest/data_files.h"

#include "base/chars.h"
#include "base/files.h"

static bool load(const source_finder *finder, data_file *file, error *err) {
    if (finder->files) {
        return error_set(err, ERROR_INVALID, "%s: a built-in family has no data files", file->path);
    }

    text location = {0};
    text_printf(&location, "%s%s", file->path[0] == '/' ? "" : finder->folder, file->path);
    bool ok = text_check(&location, err) && file_digest(location.data, &file->digest, err) &&
              (file->location = arena_string(&finder->family->arena, location.data, err));
    text_free(&location);
    return ok;
}

const data_file *data_files_find(const source_finder *finder, const char *path, error *err) {
    family *family = finder->family;
    for (const data_file *known = family->data_files; known; known = known->next) {
        if (string_equal(known->path, path)) {
            return known;
        }
    }

    data_file *added = arena_new(&family->arena, data_file, 1, err);
    if (!added || !(added->path = arena_string(&family->arena, path, err)) ||
        !(finder->digests ? sources_recall(finder, path, &added->digest, err) : load(finder, added, err))) {
        err->code = err->code == ERROR_NOT_FOUND ? ERROR_INVALID : err->code;
        return NULL;
    }
    added->next = family->data_files;
    family->data_files = added;
    return added;
}
