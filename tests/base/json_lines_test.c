#include "base/json_lines.h"

#include <string.h>

#include "tests/support/testing.h"

/* "LINE:A " for each record, and then "LINE:MESSAGE" if one is refused. */
static const char *read_all(json_lines lines) {
    const char *found = "";
    json_t *record = NULL;
    error err;
    bool ok = true;
    while ((ok = json_lines_next(&lines, &record, &err)) && record) {
        found = test_format("%s%d:%s ", found, (int)lines.number, json_string_value(json_object_get(record, "a")));
        json_decref(record);
    }
    json_lines_free(&lines);
    return ok ? found : test_format("%s%d:%s", found, (int)lines.number, err.message);
}

/* From a string and from a file, which must agree. */
static const char *records_of(const char *backticked) {
    const char *content = test_json(backticked);
    FILE *in = fopen(test_write(test_folder(), "lines", content), "re");
    const char *found = read_all((json_lines){.in = in});
    fclose(in);
    assert_string_equal(read_all((json_lines){.rest = content}), found);
    return found;
}

static void every_line_end_counts_once(void **state) {
    (void)state;
    assert_string_equal(records_of("{`a`:`w`}\n{`a`:`x`}\r\n{`a`:`y`}\r\r\n\n{`a`:`z`}"), "1:w 2:x 3:y 6:z ");
    assert_string_equal(records_of(""), "");
}

static void comments_are_passed_over_but_not_in_strings(void **state) {
    (void)state;
    assert_string_equal(records_of("\xEF\xBB\xBF # one\n// `two\n{/* 3 */ `a`: `// #`,} // three\n\t\n"), "3:// # ");
}

static void a_bad_line_is_refused_with_its_cause(void **state) {
    (void)state;
    assert_contains(records_of("{`a`:`x`}\r{`a`:\r`y`}"), "1:x 2:the line is not one JSON object");
    assert_contains(records_of("{`a`:`x`,`a`:`y`}"), "1:the line is not one JSON object: duplicate");
    assert_contains(records_of("/* open\n{`a`:`x`}\n*/"), "1:the line is not one JSON object");
    assert_string_equal(records_of("\xFF\xFE{"), "1:it is in UTF-16, not plain UTF-8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_line_end_counts_once),
        cmocka_unit_test(comments_are_passed_over_but_not_in_strings),
        cmocka_unit_test(a_bad_line_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
