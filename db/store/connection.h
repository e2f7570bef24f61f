/* What is behind a store's handle, for store.c, schema.c and sql.c alone. */
#ifndef DB_STORE_CONNECTION_H
#define DB_STORE_CONNECTION_H

#include <sqlite3.h>

#include "base/array.h"
#include "db/store/store.h"

/* Long enough to wait out the import of a million trials. */
enum {
    STORE_WAIT_MS = 120 * 1000
};

typedef struct {
    const char *source; /* A string literal, so its address identifies it. */
    sqlite3_stmt *statement;
} prepared;

struct store {
    sqlite3 *database;
    text path;
    bool exists;
    int transaction_depth;
    ARRAY(prepared) idle_statements;
};

/* Sets the error from the connection's last failure, and is false. */
bool connection_fail(const store *store, error *err);

/* Runs statements that take no arguments. */
bool connection_execute(store *store, const char *statements, error *err);

#endif
