/* Models that share a name, as MIG slices do, beside results that give no SM count. */
#include "tests/db/fixture.h"
#include "tests/support/process.h"

#define WISDOM                                                                                                         \
    "{`key`: `gemm`, `objective`: `time`, `tunable_parameters`: [`tile`]}\n"                                           \
    "{`config`: [1], `problem_size`: [8], `environment`: {`device_name`: `Card`}, `time`: 1}\n"

#define counts_of_runs()                                                                                               \
    fixture_sql(NULL, "SELECT group_concat(DISTINCT sm_count) FROM runs JOIN gpus ON gpus.id = gpu_id")

static process_result import(const char *content) {
    const char *folder = test_format("%s.files", fixture_database());
    return run_tuner("import", test_write(folder, "results.json", test_json(content)));
}

static void add_model(int sm_count) {
    assert_exit(import(test_format("{`type`:`tuner`,`format`:1}\n{`type`:`gpu`,`name`:`Card`,`sm_count`:%d}\n"
                                   "{`type`:`end`,`records`:1}\n",
                                   sm_count)),
                0);
}

/* Both make a new database. */
static void start_with_results_of(int sm_count) {
    test_folder();
    add_model(sm_count);
    assert_exit(import(WISDOM), 0);
}

static void start_with_results_of_either_model(void) {
    test_folder();
    add_model(4);
    add_model(2);
    assert_exit(import(WISDOM), 0);
}

static const char *export(void) {
    return fixture_export(NULL, "jsonl", true);
}

static void an_export_with_results_of_no_known_model_is_imported_whole(void **state) {
    (void)state;
    start_with_results_of_either_model();
    const char *exported = export();

    test_folder();
    assert_exit(import(exported), 0);
    assert_string_equal(export(), exported);
    assert_string_equal(counts_of_runs(), "0");
}

static void results_that_could_be_of_two_models_do_not_join_a_third(void **state) {
    (void)state;
    start_with_results_of_either_model();
    add_model(8);
    assert_string_equal(counts_of_runs(), "0");
}

static void a_repeat_changes_nothing_after_a_namesake_has_come(void **state) {
    (void)state;
    test_folder();
    assert_exit(import(WISDOM), 0);
    const char *without_a_count = export();
    add_model(4);
    add_model(2);
    const char *before = export();

    assert_exit(import(WISDOM), 0);
    assert_string_equal(export(), before);
    assert_exit(import(without_a_count), 0);
    assert_string_equal(export(), before);
    assert_string_equal(counts_of_runs(), "4");
}

static void databases_that_joined_results_to_different_models_still_merge(void **state) {
    (void)state;
    start_with_results_of(4);
    const char *exported = export();

    start_with_results_of(2);
    assert_contains(assert_exit(import(exported), 0).out, "new winners: 0");
    assert_string_equal(counts_of_runs(), "2");
}

static void a_run_without_a_count_is_of_the_one_model_in_its_file(void **state) {
    (void)state;
    start_with_results_of(4);
    const char *path = test_write(test_format("%s.files", fixture_database()), "export", test_json(export()));
    const char *without = assert_exit(run_program("sed", "/\"type\":\"run\"/s/\"sm_count\":4,//", path), 0).out;
    const char *two_models =
        assert_exit(run_program("sed", "/\"type\":\"run\"/s/\"sm_count\":4,//; 2{p;s/:4,/:2,/}", path), 0).out;

    test_folder();
    add_model(2);
    assert_contains(assert_exit(import(two_models), 1).err, "with its \"sm_count\"");
    assert_exit(import(without), 0);
    assert_string_equal(counts_of_runs(), "4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_export_with_results_of_no_known_model_is_imported_whole),
        cmocka_unit_test(results_that_could_be_of_two_models_do_not_join_a_third),
        cmocka_unit_test(a_repeat_changes_nothing_after_a_namesake_has_come),
        cmocka_unit_test(databases_that_joined_results_to_different_models_still_merge),
        cmocka_unit_test(a_run_without_a_count_is_of_the_one_model_in_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
