/* Two nights in a row on built-in families. */
#include <stdio.h>

#include "tests/support/gpu.h"

static json_int_t count_of(const json_t *report, const char *checked) {
    return json_integer_value(json_object_get(json_object_get(report, "counts"), checked));
}

/* Whether the card was as fast as a moment ago is up to the card, so only the report's word on it is checked. */
static json_t *run_night(const char *plan, const char *budget) {
    process_result result = run_tuner("nightly", plan, "--budget", budget, "--json");
    fputs(assert_exit(run_tuner("report"), 0).out, stdout);

    json_t *report = process_json(result);
    assert_int_equal(json_array_size(json_object_get(report, "troubles")), 0);
    assert_int_equal(count_of(report, "failed") + count_of(report, "skipped"), 0);
    assert_exit(result, count_of(report, "regressed") > 0);
    return report;
}

static void the_second_night_compares_every_winner_with_the_first(void **state) {
    (void)state;
    require_gpu();
    const char *plan = test_write(test_folder(), "plan.json",
                                  test_json("{`families`: [{`family`: `sum`, `shapes`: [`n=4096`, `n=2^20`, `n=2^26`]},"
                                            " {`family`: `scan`, `shapes`: [`n=2^22`]}]}"));
    json_t *first = run_night(plan, "16s");
    assert_int_equal(count_of(first, "improved"), 4);

    json_t *second = run_night(plan, "8s");
    const json_t *results = json_object_get(second, "results");
    assert_int_equal(json_array_size(results), 4);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const json_t *earlier = json_array_get(json_object_get(first, "results"), i);
        assert_string_equal(json_string_value(json_object_get(result, "reason")), "current");
        assert_true(json_equal(json_object_get(result, "previous_config"), json_object_get(earlier, "config")));
        assert_true(json_is_number(json_object_get(result, "change_percent")));
    }
    json_decref(first);
    json_decref(second);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_second_night_compares_every_winner_with_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
