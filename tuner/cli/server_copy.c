#include "tuner/cli/server_copy.h"

#include "base/files.h"
#include "db/store/revisions.h"

static bool fetch(store *copy, const remote *remote, const export_request *request, error *err) {
    FILE *content = file_open_temporary(err);
    TRY(content);
    bool ok = client_export(remote, request, content, err);
    rewind(content);
    ok = ok && import_read(copy, content, url_shown(remote->url).text, &(import_summary){0}, err);
    fclose(content);
    return ok;
}

store *server_copy_open(const remote *remote, const char *const *names, size_t name_count, error *err) {
    store *copy = store_open(NULL, STORE_MEMORY, err);
    if (copy && !fetch(copy, remote, &(export_request){"jsonl", names, .family_count = name_count}, err)) {
        store_close(copy);
        return NULL;
    }
    return copy;
}

bool server_copy_complete(store *copy, const remote *remote, const family *sources, error *err) {
    digest current;
    if (!revisions_find(copy, sources->name, "current", &current, err)) {
        return err->code == ERROR_NOT_FOUND; /* The server has no results for it. */
    }
    return digest_equal(&current, &sources->revision_id) ||
           fetch(copy, remote, &(export_request){"jsonl", &sources->name, 1, .trials = true}, err);
}
