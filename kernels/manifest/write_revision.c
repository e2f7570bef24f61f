/* A family's revision: its manifest and the digests of its files, as the database keeps them. */
#include <stdlib.h>
#include <string.h>

#include "kernels/manifest/reader.h"

/* With fractions as they were typed (1e-6, not 9.9999999999999995e-7), unless that would change one. */
static char *dump_readably(const json_t *node) {
    char *rounded = json_dumps(node, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_t *again = rounded ? json_loads(rounded, 0, NULL) : NULL;
    bool same = json_equal(node, again);
    json_decref(again);
    if (same) {
        return rounded;
    }
    free(rounded);
    return json_dumps(node, JSON_COMPACT);
}

bool write_revision(const reader *reader) {
    family *family = reader->family;
    json_t *revision = json_pack("{sOs{}}", "manifest", reader->root, "sources");
    bool ok = revision != NULL;
    for (const source *source = family->sources; ok && source; source = source->next) {
        ok = json_object_set_new(json_object_get(revision, "sources"), source->path, json_string(source->digest.hex)) ==
             0;
    }

    for (const data_file *file = family->data_files; ok && file; file = file->next) {
        ok = json_object_set_new(json_object_get(revision, "sources"), file->path, json_string(file->digest.hex)) == 0;
    }

    char *dumped = ok ? dump_readably(revision) : NULL;
    ok = dumped ? (family->revision = arena_string(reader->arena, dumped, reader->err)) != NULL
                : error_out_of_memory(reader->err);
    if (ok) {
        family->revision_id = digest_of(dumped, strlen(dumped));
    }
    free(dumped);
    json_decref(revision);
    return ok;
}
