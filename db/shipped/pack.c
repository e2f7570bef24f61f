/* pack EXPORT...: prints the database of shipped results that is built into tuner and libtuner. */
#include <stdlib.h>

#include "db/import/import.h"
#include "db/store/image.h"
#include "db/store/revisions.h"
#include "db/store/selection.h"
#include "db/store/sql.h"
#include "kernels/manifest/catalog.h"

typedef ARRAY(int64_t) id_list;

typedef struct {
    store *store;
    const family *family;
    map outdated; /* The revisions that have a winner of other code. */
} relabelling;

static bool note_if_outdated(const winner *winner, void *context, error *err) {
    relabelling *state = context;
    return winner_variant_holds(winner, state->family) ||
           map_put(&state->outdated, winner->revision.hex, strlen(winner->revision.hex), NULL, err);
}

static bool list_relabelled(const relabelling *state, int64_t family_id, id_list *revisions, error *err) {
    rows rows =
        sql_rows(state->store, SQL("SELECT id, digest FROM revisions WHERE family_id = ?", value_int(family_id)), err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        const char *digest = row_string(&rows, 1);
        ok = map_has(&state->outdated, digest, strlen(digest)) || array_push(revisions, row_integer(&rows, 0), err);
    }
    return rows_close(&rows) && ok;
}

/*
 * A lookup must fingerprint every winner of another revision than the one that it asks about, which takes long for
 * hundreds. That is done here instead: runs whose winners all hold for the built-in code are filed under its revision.
 */
static bool relabel(store *store, const family *family, error *err) {
    relabelling state = {store, family, {0}};
    id_list revisions = {0};
    int64_t family_id = 0;
    bool ok = revisions_add(store, family, 0, &family_id, err) &&
              selection_visit(store, family, NULL, note_if_outdated, &state, err) &&
              list_relabelled(&state, family_id, &revisions, err);
    for (size_t i = 0; ok && i < revisions.count; i++) {
        ok = sql_run(
            store,
            SQL("UPDATE runs SET revision_id = (SELECT id FROM revisions WHERE digest = ?) WHERE revision_id = ?",
                value_string(family->revision_id.hex), value_int(revisions.items[i])),
            err);
    }
    free(revisions.items);
    map_free(&state.outdated);
    return ok && revisions_make_current(store, family_id, &family->revision_id, err) &&
           selection_update(store, family, NULL, err);
}

static bool relabel_all(store *store, error *err) {
    catalog built_in = {0};
    bool ok = catalog_list(&built_in, err);
    for (size_t i = 0; ok && i < built_in.count; i++) {
        family *family = catalog_load(built_in.names[i], err);
        ok = family && store_begin(store, STORE_WRITE, err) && store_end(store, relabel(store, family, err), err);
        family_free(family);
    }
    catalog_free(&built_in);
    return ok;
}

static bool import_file(store *store, const char *path, error *err) {
    FILE *in = fopen(path, "re");
    TRY(in || error_set_errno(err, "cannot read %s", path));
    bool ok = import_read(store, in, path, &(import_summary){0}, err);
    fclose(in);
    return ok;
}

int main(int argc, char **argv) {
    error err;
    text image = {0};
    store *store = store_open(NULL, STORE_MEMORY, &err);
    bool ok = store != NULL;
    for (int i = 1; ok && i < argc; i++) {
        ok = import_file(store, argv[i], &err);
    }
    ok = ok && relabel_all(store, &err) && image_append(store, &image, &err) &&
         text_write(&image, stdout, "the image", &err);
    store_close(store);
    text_free(&image);
    if (!ok) {
        fprintf(stderr, "pack: %s\n", err.message);
    }
    return ok && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
