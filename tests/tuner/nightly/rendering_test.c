#include "tests/support/testing.h"
#include "tuner/nightly/rendering.h"

static const char *render(const char *backticked, report_format format) {
    json_t *report = json_loads(test_json(backticked), 0, NULL);
    assert_non_null(report);
    text out = {0};
    nightly_report read = report_from_json(report);
    report_render(&read, format, &out);
    report_free(&read);
    const char *kept = test_keep(&out);
    json_decref(report);
    return kept;
}

static void stored_text_stays_text(void **state) {
    (void)state;
    const char report[] = "{`troubles`: [`[a](http://b)\\n# c`], `results`: [{`verdict`: `failed`, `family`: `f_1`,"
                          " `gpu`: `a|b\\n<script>`, `shape`: {`x`: `*y*`}, `note`: `\\u0060\\u001b[2J &lt;`}]}";
    const char *markdown = render(report, REPORT_MARKDOWN);
    assert_contains(markdown, "- \\[a\\](http\\://b) \\# c\n");
    assert_contains(markdown, "| f\\_1 | x=\\*y\\* | a\\|b \\<script\\> | - |");
    assert_contains(markdown, ": \\` \\[2J \\&lt;\n");

    const char *plain = render(report, REPORT_TEXT);
    assert_contains(plain, "f_1     x=*y*  a|b <script>");
    assert_lacks(plain, "\x1b");
}

static void any_object_can_be_shown(void **state) {
    (void)state;
    assert_contains(render("{`counts`: 7, `results`: [1, {`verdict`: `improved`, `config`: []}]}", REPORT_TEXT),
                    "Improved");
}

static void a_files_ending_chooses_the_format(void **state) {
    (void)state;
    assert_int_equal(report_format_of_path("a/last.MD"), REPORT_MARKDOWN);
    assert_int_equal(report_format_of_path("last.json"), REPORT_JSON);
    assert_int_equal(report_format_of_path("a.json/last"), REPORT_TEXT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_text_stays_text),
        cmocka_unit_test(any_object_can_be_shown),
        cmocka_unit_test(a_files_ending_chooses_the_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
