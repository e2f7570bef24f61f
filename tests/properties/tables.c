#include "tests/properties/tables.h"

#include <sqlite3.h>
#include <string.h>

#include "tests/properties/property.h"

typedef struct {
    sqlite3 *database;
    const char *left_out;
    text query;
} describer;

/* The first column of each row, a line each; NULL if there are no rows. */
static char *ask(const describer *describer, const char *query) {
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(describer->database, query, -1, &statement, NULL) != SQLITE_OK) {
        fail_case("%s in %s", sqlite3_errmsg(describer->database), query);
    }
    text lines = {0};
    while (sqlite3_step(statement) == SQLITE_ROW) {
        text_printf(&lines, "%s%s", lines.data ? "\n" : "", sqlite3_column_text(statement, 0));
    }
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    return lines.data ? test_keep(&lines) : NULL;
}

static bool is_left_out(const describer *describer, const char *name) {
    return strstr(describer->left_out, test_format(" %s ", name)) != NULL;
}

/* Appends an SQL expression that spells out the row called rowDEPTH. */
static void append_row(describer *describer, const char *table, int depth) {
    text *out = &describer->query;
    char *columns = ask(describer, test_format("SELECT name FROM pragma_table_info('%s') WHERE name != 'id'", table));
    text_printf(out, "'%s('", table);
    for (const char *column = NULL; (column = strsep(&columns, "\n"));) {
        if (is_left_out(describer, test_format("%s.%s", table, column))) {
            continue;
        }
        const char *target =
            ask(describer,
                test_format("SELECT [table] FROM pragma_foreign_key_list('%s') WHERE [from] = '%s'", table, column));
        if (target) {
            text_append(out, " || ' ' || (SELECT ");
            append_row(describer, target, depth + 1);
            text_printf(out, " FROM %s AS row%d WHERE id = row%d.%s)", target, depth + 1, depth, column);
        } else {
            text_printf(out, " || ' %s=' || replace(quote(row%d.%s), char(10), ' ')", column, depth, column);
        }
    }
    text_append(out, " || ')'");
}

const char *tables_describe(const char *path, const char *left_out) {
    describer describer = {.left_out = left_out};
    assert_int_equal(sqlite3_open(path, &describer.database), SQLITE_OK);

    char *tables = ask(&describer, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'");
    for (const char *table = NULL; (table = strsep(&tables, "\n"));) {
        if (!is_left_out(&describer, table)) {
            bool failures_only = string_equal(table, "verdicts") && is_left_out(&describer, "passes");
            text_append(&describer.query, describer.query.data ? " UNION ALL SELECT " : "SELECT ");
            append_row(&describer, table, 0);
            text_printf(&describer.query, " FROM %s AS row0%s", table, failures_only ? " WHERE outcome != 'ok'" : "");
        }
    }
    const char *rows = ask(&describer, test_format("%s ORDER BY 1", test_keep(&describer.query)));
    sqlite3_close(describer.database);
    return rows ? rows : "";
}

void assert_tables_equal(const char *found, const char *expected) {
    size_t line = 0;
    for (size_t i = 0; found[i] || expected[i]; i++) {
        if (found[i] != expected[i]) {
            fail_case("found:    %.*s\nexpected: %.*s", (int)strcspn(found + line, "\n"), found + line,
                      (int)strcspn(expected + line, "\n"), expected + line);
        }
        line = found[i] == '\n' ? i + 1 : line;
    }
}
