/* The SQLite connection behind a store's handle, for this folder alone. */
#ifndef DB_STORE_CONNECTION_H
#define DB_STORE_CONNECTION_H

#include <sqlite3.h>

#include "base/array.h"
#include "db/store/store.h"

typedef struct {
    const char *source; /* A string literal, so its address identifies it. */
    sqlite3_stmt *statement;
} prepared;

struct store {
    sqlite3 *database;
    text path;
    bool exists;
    int transaction_depth;
    bool ran_out_of_room;
    ARRAY(prepared) idle_statements;
};

/* Replaces the store's connection. It reads nothing yet. `flags` is 0 or SQLITE_OPEN_CREATE. */
bool connection_open(store *store, const char *name, int flags, error *err);
void connection_close(store *store);

/* Sets the error from the connection's last failure, and is false. */
bool connection_fail(store *store, error *err);

/* Runs statements that take no arguments. */
bool connection_execute(store *store, const char *statements, error *err);

/* Some failures roll the whole transaction back. What followed would then be committed piece by piece. */
bool connection_check_transaction(const store *store, error *err);

#endif
