#include "tests/support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/files.h"

static arena strings;

void check_contains(const char *string, const char *part, bool wanted, const char *file, int line) {
    if (!string || (strstr(string, part) != NULL) != wanted) {
        print_error("expected %s\"%s\" in:\n%s\n", wanted ? "" : "no ", part, string ? string : "(null)");
        _fail(file, line);
    }
}

void fail_with(const error *err, const char *file, int line) {
    print_error("%s\n", err->message);
    _fail(file, line);
    abort();
}

static char *keep(const char *string) {
    error err;
    char *copy = arena_string(&strings, string, &err);
    assert_ok(copy, err);
    return copy;
}

char *test_format(const char *format, ...) {
    char *formatted = NULL;
    va_list arguments;
    va_start(arguments, format);
    assert_true(vasprintf(&formatted, format, arguments) >= 0);
    va_end(arguments);

    char *kept = keep(formatted);
    free(formatted);
    return kept;
}

char *test_keep(text *made) {
    assert_false(made->failed);
    char *kept = keep(text_string(made));
    text_free(made);
    return kept;
}

const char *test_folder(void) {
    const char *parent = getenv("TEST_TMPDIR");
    char *folder = test_format("%s/tuner-test-XXXXXX", parent ? parent : "/tmp");
    assert_non_null(mkdtemp(folder));

    setenv("TUNER_DB", test_format("%s/tuner.db", folder), true);
    setenv("TUNER_CACHE", test_format("%s/cache", folder), false);
    return folder;
}

void test_database_create(void) {
    const char *path = getenv("TUNER_DB");
    error err;
    assert_ok(!path || test_database_exists() || file_replace(path, "", 0, &err), err);
}

bool test_database_exists(void) {
    const char *path = getenv("TUNER_DB");
    assert_non_null(path);
    return path && access(path, F_OK) == 0;
}

const char *test_write(const char *folder, const char *name, const char *content) {
    char *path = test_format("%s/%s", folder, name);
    char *parent = keep(path);
    *strrchr(parent, '/') = '\0';

    error err;
    assert_ok(folder_create(parent, &err) && file_replace(path, content, strlen(content), &err), err);
    return path;
}

const char *test_read(const char *path) {
    text content = {0};
    error err;
    assert_ok(file_read(path, SIZE_MAX, &content, &err), err);
    return test_keep(&content);
}

char *test_json(const char *backticked) {
    char *json = keep(backticked);
    for (char *at = json; (at = strchr(at, '`'));) {
        *at = '"';
    }
    return json;
}
