/* The SQLite connection behind a store's handle, for this folder alone. */
#ifndef DB_STORE_CONNECTION_H
#define DB_STORE_CONNECTION_H

#include <sqlite3.h>
#include <sys/stat.h>

#include "base/array.h"
#include "db/store/store.h"

typedef struct {
    const char *source; /* A string literal, so its address identifies it. */
    sqlite3_stmt *statement;
} prepared;

/* What replacement.h remembers. */
typedef struct {
    uint64_t inode;
    uint64_t born_ns; /* Inodes are used again. */
} file_identity;

typedef struct {
    bool is_settled; /* No checkpoint was under way. */
    uint32_t checkpoints[4];
    sqlite3_int64 size;
    unsigned char header[100];
} file_state;

typedef struct {
    bool is_on;
    bool was_replaced;
    file_identity log;
    file_state state;
} file_watch;

struct store {
    sqlite3 *database;
    text path;
    bool exists;
    int transaction_depth;
    bool ran_out_of_room;
    ARRAY(prepared) idle_statements;
    file_watch watch;

    /* For a reader that writers cannot see; see read_only.h. */
    sqlite3 *lock_holder;
    struct stat unshared_status;
};

/* Replaces the store's connection. It reads nothing yet. `flags` are those of sqlite3_open_v2. */
bool connection_open(store *store, const char *name, int flags, error *err);
void connection_close(store *store);

sqlite3_file *connection_file(sqlite3 *database);

/* Replaces all of the target's content, in one transaction on each side. */
bool connection_copy(store *source, store *target, error *err);

/* The field of an error that says a file is damaged, or no database at all; and of one that says its disk is full. */
#define CONNECTION_DAMAGED "damaged"
#define CONNECTION_FULL "full"

/* Sets the error from the connection's last failure, and is false. */
bool connection_fail(store *store, error *err);

/* Runs statements that take no arguments. */
bool connection_execute(store *store, const char *statements, error *err);

/* Some failures roll the whole transaction back. What followed would then be committed piece by piece. */
bool connection_check_transaction(const store *store, error *err);

/* Fails if the file has been written to under a reader that writers cannot see. */
bool connection_check_unchanged(const store *store, error *err);

#endif
