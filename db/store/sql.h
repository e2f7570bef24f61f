/* Running SQL, for the modules of db/. Data travels only as bound arguments, never as part of a statement. */
#ifndef DB_STORE_SQL_H
#define DB_STORE_SQL_H

#include "base/digest.h"
#include "db/store/store.h"
#include "kernels/expr/value_json.h"

typedef struct {
    const char *source;
    const value *arguments;
    size_t argument_count;
} sql;

/* SQL("SELECT ... ?1", value_int(id)). Strings are borrowed while the statement runs; a NULL one binds NULL. */
#define SQL(literal, ...)                                                                                              \
    ((sql){"" literal, (const value[]){__VA_ARGS__}, sizeof((const value[]){__VA_ARGS__}) / sizeof(value)})
#define SQL_PLAIN(literal) ((sql){"" literal, NULL, 0})

/* These three alone may write. Outside a transaction, they make one. */
bool sql_run(store *store, sql query, error *err);

/* The first column of the first row, or 0 if there is none. */
bool sql_integer(store *store, sql query, int64_t *result, error *err);

/* The id of the row that it adds, or 0 if it adds none. */
bool sql_insert(store *store, sql query, int64_t *id, error *err);

/* An array with row_json of every row. */
json_t *sql_list(store *store, sql query, error *err);

/* row_json of the first row. With none, ERROR_NOT_FOUND says that there is no such `noun`. */
json_t *sql_one(store *store, sql query, const char *noun, error *err);

/*
 *     rows rows = sql_rows(store, query, err);
 *     while (ok && rows_next(&rows)) { ... }
 *     return rows_close(&rows) && ok;
 */
typedef struct {
    store *store;
    const char *source;
    struct sqlite3_stmt *statement;
    error *err;
    bool failed;
} rows;

rows sql_rows(store *store, sql query, error *err);
bool rows_next(rows *rows);
bool rows_close(rows *rows);

/* NULL reads as 0 or "". A string lasts until the next row. */
int64_t row_integer(const rows *rows, int column);
int row_int(const rows *rows, int column);
double row_real(const rows *rows, int column);
const char *row_string(const rows *rows, int column);
digest row_digest(const rows *rows, int column);

/* An object keyed by the columns' names. A name may end in `:json`, `:time` or `:bool`, to say what it holds. */
json_t *row_json(const rows *rows);

#endif
