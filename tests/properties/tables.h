/* What a database holds, read with plain SQLite, so that a column which no export carries is still seen. */
#ifndef TESTS_PROPERTIES_TABLES_H
#define TESTS_PROPERTIES_TABLES_H

/*
 * A sorted line for each row of each table, with the row that a reference leads to in place of its number.
 * `left_out` names tables and columns, each between spaces: " jobs decisions.adopted ". " passes " stands for the
 * verdicts that bar nothing.
 */
const char *tables_describe(const char *path, const char *left_out);

/* Shows the first line in which two descriptions differ. */
void assert_tables_equal(const char *found, const char *expected);

#endif
