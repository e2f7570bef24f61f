/* cmocka, a few more assertions, and files to test on. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/chars.h"
#include "base/text.h"

#define assert_contains(string, part) check_contains(string, part, true, __FILE__, __LINE__)
#define assert_lacks(string, part) check_contains(string, part, false, __FILE__, __LINE__)
void check_contains(const char *string, const char *part, bool wanted, const char *file, int line);

/* For a call that takes `&err`: shows its message when it fails. */
#define assert_ok(call, err) ((call) != 0 ? (void)0 : fail_with(&(err), __FILE__, __LINE__))
_Noreturn void fail_with(const error *err, const char *file, int line);

/* A formatted string that lives as long as the test program. */
char *test_format(const char *format, ...) PRINTF_LIKE(1);

/* The same, of a text, which it releases. */
char *test_keep(text *made);

/* A new, empty folder. TUNER_DB then names a database in it, and TUNER_CACHE one cache for the whole program. */
const char *test_folder(void);

/* Creates that database, empty, unless it exists: for readers, a missing one is an error. */
void test_database_create(void);

/* Whether the database that TUNER_DB names has been created. */
bool test_database_exists(void);

/* Writes FOLDER/NAME, making folders as needed, and gives its path. */
const char *test_write(const char *folder, const char *name, const char *content);
const char *test_read(const char *path);

/* JSON written with ` for ", to spare tests the backslashes. */
char *test_json(const char *backticked);

#endif
