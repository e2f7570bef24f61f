#include "db/store/sql.h"

#include <string.h>

#include "base/chars.h"
#include "db/store/connection.h"
#include "db/store/timestamp.h"

/* A statement in use is out of the cache, so a query may run inside a loop over the same query. */
static sqlite3_stmt *take_statement(store *store, const char *source) {
    for (size_t i = 0; i < store->idle_statements.count; i++) {
        prepared found = store->idle_statements.items[i];
        if (found.source == source) {
            store->idle_statements.items[i] = store->idle_statements.items[--store->idle_statements.count];
            return found.statement;
        }
    }

    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(store->database, source, -1, &statement, NULL);
    return statement;
}

static int bind(sqlite3_stmt *statement, int position, value argument) {
    switch (argument.kind) {
    case VALUE_STRING:
        return sqlite3_bind_text(statement, position, argument.string, -1, SQLITE_STATIC);
    case VALUE_FLOAT:
        return sqlite3_bind_double(statement, position, argument.real);
    default:
        return sqlite3_bind_int64(statement, position, argument.integer);
    }
}

rows sql_rows(store *store, sql query, error *err) {
    if (!connection_check_transaction(store, err)) {
        return (rows){.failed = true};
    }
    rows result = {store, query.source, take_statement(store, query.source), err, false};

    bool ok = result.statement != NULL;
    for (size_t i = 0; ok && i < query.argument_count; i++) {
        ok = bind(result.statement, (int)i + 1, query.arguments[i]) == SQLITE_OK;
    }
    result.failed = !(ok || connection_fail(store, err));
    return result;
}

bool rows_next(rows *rows) {
    if (rows->failed) {
        return false;
    }
    int status = sqlite3_step(rows->statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        rows->failed = !connection_fail(rows->store, rows->err);
    }
    return status == SQLITE_ROW;
}

bool rows_close(rows *rows) {
    if (!rows->statement) {
        return false;
    }

    if (sqlite3_reset(rows->statement) != SQLITE_OK && !rows->failed) {
        rows->failed = !connection_fail(rows->store, rows->err);
    }
    sqlite3_clear_bindings(rows->statement);

    error ignored;
    prepared idle = {rows->source, rows->statement};
    if (!array_push(&rows->store->idle_statements, idle, &ignored)) {
        sqlite3_finalize(rows->statement);
    }
    rows->statement = NULL;
    return !rows->failed && connection_check_unchanged(rows->store, rows->err);
}

bool sql_integer(store *store, sql query, int64_t *result, error *err) {
    rows rows = sql_rows(store, query, err);
    if (!rows.failed && store->transaction_depth == 0 && !sqlite3_stmt_readonly(rows.statement)) {
        *result = 0;
        return rows_close(&rows) && store_begin(store, STORE_WRITE, err) &&
               store_end(store, sql_integer(store, query, result, err), err);
    }
    *result = rows_next(&rows) ? row_integer(&rows, 0) : 0;
    return rows_close(&rows);
}

bool sql_run(store *store, sql query, error *err) {
    int64_t ignored = 0;
    return sql_integer(store, query, &ignored, err);
}

/* RETURNING would cost a temporary table for each row. */
bool sql_insert(store *store, sql query, int64_t *id, error *err) {
    TRY(sql_run(store, query, err));
    *id = sqlite3_changes(store->database) > 0 ? sqlite3_last_insert_rowid(store->database) : 0;
    return true;
}

json_t *sql_list(store *store, sql query, error *err) {
    json_t *list = json_array();
    bool ok = list || error_out_of_memory(err);

    rows rows = sql_rows(store, query, err);
    while (ok && rows_next(&rows)) {
        json_t *row = row_json(&rows);
        ok = row && (json_array_append_new(list, row) == 0 || error_out_of_memory(err));
    }
    if (rows_close(&rows) && ok) {
        return list;
    }
    json_decref(list);
    return NULL;
}

json_t *sql_one(store *store, sql query, const char *noun, error *err) {
    json_t *list = sql_list(store, query, err);
    json_t *row = json_incref(json_array_get(list, 0));
    if (list && !row) {
        error_set(err, ERROR_NOT_FOUND, "there is no such %s", noun);
    }
    json_decref(list);
    return row;
}

int64_t row_integer(const rows *rows, int column) {
    return sqlite3_column_int64(rows->statement, column);
}

int row_int(const rows *rows, int column) {
    return sqlite3_column_int(rows->statement, column);
}

double row_real(const rows *rows, int column) {
    return sqlite3_column_double(rows->statement, column);
}

const char *row_string(const rows *rows, int column) {
    const char *string = (const char *)sqlite3_column_text(rows->statement, column);
    return string ? string : "";
}

digest row_digest(const rows *rows, int column) {
    digest result = {0};
    string_copy(result.hex, sizeof result.hex, row_string(rows, column));
    return result;
}

static json_t *column_json(const rows *rows, int column, const char *suffix) {
    int type = sqlite3_column_type(rows->statement, column);
    if (type == SQLITE_NULL) {
        return json_null();
    }
    if (string_equal(suffix, ":json")) {
        return json_loads(row_string(rows, column), JSON_DECODE_ANY, NULL);
    }
    if (string_equal(suffix, ":time")) {
        return json_string(timestamp_format(row_integer(rows, column)).text);
    }
    if (string_equal(suffix, ":bool")) {
        return json_boolean(row_integer(rows, column));
    }
    if (type == SQLITE_INTEGER) {
        return json_integer(row_integer(rows, column));
    }

    /* A compiler's log need not be UTF-8; text_append_json mends it. */
    return type == SQLITE_FLOAT ? json_real(row_real(rows, column)) : json_string_nocheck(row_string(rows, column));
}

json_t *row_json(const rows *rows) {
    json_t *object = json_object();
    for (int column = 0; column < sqlite3_column_count(rows->statement); column++) {
        const char *name = sqlite3_column_name(rows->statement, column);
        size_t length = name ? strcspn(name, ":") : 0;
        if (!name || json_object_setn_new_nocheck(object, name, length, column_json(rows, column, name + length))) {
            error_set(rows->err, ERROR_SYSTEM, "%s: a stored value is damaged", store_path(rows->store));
            json_decref(object);
            return NULL;
        }
    }
    return object;
}
