#include "base/document.h"

#include <string.h>

#include "tests/support/testing.h"

static document *parse(const char *backticked, error *err) {
    const char *content = test_json(backticked);
    return document_parse("f.json", content, strlen(content), err);
}

static void what_people_type_reads_like_clean_json(void **state) {
    (void)state;
    error err;
    document *clean = parse("{`a`: [1, 2], `b`: `x // y, ] /* z */ \\``}", &err);
    document *typed =
        parse("\xEF\xBB\xBF// it's `a`\r\n{`a`:\xC2\xA0[1, 2, /* 3,\r\n 4 */ ],\r\n `b`: `x // y, ] /* z */ \\``,\r\n}",
              &err);
    assert_ok(clean && typed, err);
    assert_true(json_equal(document_root(clean), document_root(typed)));
    document_free(clean);
    document_free(typed);
}

static void every_value_knows_its_line(void **state) {
    (void)state;
    error err;
    document *parsed = parse("{`z`: {},\n/* two\nlines */ `a`: [true, null,\n`[`,\n-1.5e3], `m`:\n7}", &err);
    assert_ok(parsed, err);

    const json_t *root = document_root(parsed);
    const json_t *list = json_object_get(root, "a");
    assert_int_equal(document_line(parsed, json_object_get(root, "z")), 1);
    assert_int_equal(document_line(parsed, list), 3);
    assert_int_equal(document_line(parsed, json_array_get(list, 2)), 4);
    assert_int_equal(document_line(parsed, json_array_get(list, 3)), 5);
    assert_int_equal(document_line(parsed, json_object_get(root, "m")), 6);
    document_free(parsed);
}

static void mistakes_are_located(void **state) {
    (void)state;
    error err;
    assert_null(parse("{`a`: 1,\n\n`a`: 2}", &err));
    assert_contains(err.message, "f.json:3: duplicate object key");
    assert_null(parse("{`a`: 1\n`b`: 2}", &err));
    assert_contains(err.message, "f.json:2: ");
    assert_null(parse("{`a`: 1 // CR\r/* CRLF\r\n CR\r */ `b`: 2}", &err));
    assert_contains(err.message, "f.json:4: ");
    assert_null(parse(" // nothing\n", &err));
    assert_string_equal(err.message, "f.json is empty");
    assert_null(document_parse("f.json", "\xFF\xFE{\0}\0", 6, &err));
    assert_contains(err.message, "save it as UTF-8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_people_type_reads_like_clean_json),
        cmocka_unit_test(every_value_knows_its_line),
        cmocka_unit_test(mistakes_are_located),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
