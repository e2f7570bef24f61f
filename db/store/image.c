#include "db/store/image.h"

#include <stdlib.h>

#include "db/store/connection.h"

static bool connect(store *store, const embedded_file *image, error *err) {
    text_append(&store->path, image->path);
    store->exists = true;
    TRY(text_check(&store->path, err) && connection_open(store, ":memory:", SQLITE_OPEN_READWRITE, err));
    sqlite3_int64 size = (sqlite3_int64)image->size;
    return sqlite3_deserialize(store->database, "main", (unsigned char *)image->data, size, size,
                               SQLITE_DESERIALIZE_READONLY) == SQLITE_OK ||
           connection_fail(store, err);
}

store *image_open(const embedded_file *image, error *err) {
    store *store = calloc(1, sizeof *store);
    if ((store || error_out_of_memory(err)) && connect(store, image, err)) {
        return store;
    }
    store_close(store);
    return NULL;
}

bool image_append(store *store, text *out, error *err) {
    TRY(connection_execute(store, "DELETE FROM changes; VACUUM", err)); /* Changes have random tokens. */
    sqlite3_int64 size = 0;
    char *bytes = (char *)sqlite3_serialize(store->database, "main", &size, 0);
    TRY(bytes || error_out_of_memory(err));
    text_append_bytes(out, bytes, (size_t)size);
    sqlite3_free(bytes);
    return text_check(out, err);
}
