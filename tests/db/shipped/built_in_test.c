/* The shipped winners answer with no import, and give way to the user's own results. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/assignments.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

#define SHAPE "height=2048,width=2048"
#define OWN_CONFIG "BLOCK=128,GROUPS=2,LOADS=evict_first,STORES=evict_first,VECTOR=8"

static const char *best(const char *gpu, const char *shape) {
    return assert_exit(run_tuner("best", "grayscale", "--gpu", gpu, "--shape", shape), 0).out;
}

static family *open_grayscale(void) {
    error err;
    family *opened = catalog_load("grayscale", &err);
    assert_ok(opened, err);
    return opened;
}

static void they_answer_with_no_database_and_create_none(void **state) {
    (void)state;
    const char *folder = test_folder();
    unsetenv("TUNER_DB");
    setenv("XDG_DATA_HOME", folder, true);

    process_result asked = assert_exit(run_tuner("best", "grayscale", "--gpu=h200", "--shape", SHAPE), 0);
    assert_contains(asked.out, "\nexact: ");
    assert_contains(asked.out, "; verified; shipped");
    assert_string_equal(asked.err, "");
    assert_contains(assert_exit(run_tuner("best", "grayscale", "--cc=9.0", "--shape", SHAPE), 0).out, "similar_gpu");
    assert_contains(assert_exit(run_tuner("best", "grayscale", "--cc=8.0", "--shape", SHAPE), 0).out, "default: ");
    assert_contains(assert_exit(run_tuner("explain", "grayscale", "--gpu=h100"), 0).out, "\nwinner ");

    const char *header = assert_exit(run_tuner("export", "grayscale", "--gpu=h200"), 0).out;
    assert_contains(header, "NVIDIA H200");
    assert_lacks(header, "NVIDIA H100");

    setenv("TUNER_SHIPPED", "off", true);
    assert_contains(best("h200", SHAPE), "\ndefault: ");
    unsetenv("TUNER_SHIPPED");
    assert_int_not_equal(access(test_format("%s/tuner", folder), F_OK), 0);
}

static void the_users_own_winner_takes_precedence_at_its_shape(void **state) {
    (void)state;
    test_folder();
    family *grayscale = open_grayscale();
    fixture_tune(NULL, grayscale, H100, SHAPE, OWN_CONFIG, 1e6);
    fixture_tune(NULL, grayscale, H200_NVL, SHAPE, OWN_CONFIG, 1e6);
    family_free(grayscale);

    assert_contains(best("h100", SHAPE), OWN_CONFIG "\nexact: ");
    assert_lacks(best("h100", SHAPE), "shipped");
    assert_contains(best("h100", "height=512,width=512"), "; verified; shipped");
    assert_contains(best("h200", SHAPE), "on NVIDIA H200 NVL");
    assert_contains(best("NVIDIA H200", SHAPE), "on NVIDIA H200; verified; shipped");
    assert_lacks(fixture_export(NULL, "jsonl", false), "\"NVIDIA H200\"");
}

static void one_that_the_user_found_wrong_is_not_served(void **state) {
    (void)state;
    test_folder();
    test_database_create();
    json_t *answer = run_tuner_json("best", "grayscale", "--gpu=h100", "--shape", SHAPE);
    text spelt = {0};
    assignments_format(json_object_get(answer, "config"), &spelt);
    const char *shipped = test_keep(&spelt);
    json_decref(answer);

    family *grayscale = open_grayscale();
    run run = fixture_begin(NULL, grayscale, H100);
    trial wrong = fixture_trial(&run, SHAPE, shipped, OUTCOME_WRONG, 0);
    error err;
    assert_ok(trials_add(&run, &wrong, &err), err);
    fixture_end(&run);
    family_free(grayscale);
    assert_lacks(best("h100", SHAPE), shipped);
}

static void a_namesake_with_other_code_gets_none(void **state) {
    (void)state;
    test_folder();
    family *namesake = fixture_family("scan", "`shape`: {`n`: {}}, `parameters`: {`ROWS`: [4, 8, 16]}");
    fixture_tune(NULL, namesake, A100, "n=8", "ROWS=8", 1);
    family_free(namesake);
    assert_contains(fixture_best(NULL, "scan", H100_NAME, "n=1048576"), "`match`:`default`");
}

/* A ring does not compile before Hopper, so one shipped winner would spoil the whole file. */
static void a_cuda_file_takes_them_only_for_their_own_capability(void **state) {
    (void)state;
    test_folder();
    test_database_create();
    const char *hopper = assert_exit(run_tuner("export", "scan", "--format=cuda", "--cc=9.0"), 0).out;
    assert_contains(hopper, "tuner_offer_kernel(tuner_unit, \"scan_ring<");
    const char *ampere = assert_exit(run_tuner("export", "scan", "--format=cuda", "--cc=8.0"), 0).out;
    assert_contains(ampere, "code=sm_80\n");
    assert_lacks(ampere, "code=sm_90");
    assert_contains(assert_exit(run_tuner("export", "scan", "--format=cuda", "--cc=8.0", "--gpu=h200"), 2).err,
                    "NVIDIA H200 has compute capability 9.0");

    family *grayscale = open_grayscale();
    fixture_tune(NULL, grayscale, A100, SHAPE, OWN_CONFIG, 1e6);
    family_free(grayscale);
    assert_lacks(assert_exit(run_tuner("export", "scan", "--format=cuda"), 0).out, "code=sm_90");
}

static size_t count_configs(const char *header) {
    size_t count = 0;
    for (const char *at = header; (at = strstr(at, "\n    X(")); at++) {
        count++;
    }
    return count;
}

static void a_limit_on_configurations_counts_all_defaults_but_the_last(void **state) {
    (void)state;
    test_folder();
    test_database_create();
    process_result two = assert_exit(run_tuner("export", "scan", "--max-configs=2"), 0);
    assert_contains(two.err, "scan keeps 2 of ");
    assert_int_equal(count_configs(two.out), 3);

    /* With no winners, scan's first default takes the one place, and its second gives way to the last. */
    setenv("TUNER_SHIPPED", "off", true);
    assert_int_equal(count_configs(assert_exit(run_tuner("export", "scan", "--max-configs=1"), 0).out), 2);
    const char *file = assert_exit(run_tuner("export", "scan", "--format=cuda", "--cc=8.0", "--max-configs=1"), 0).out;
    unsetenv("TUNER_SHIPPED");
    assert_contains(file, "\"scan_look_back<8, 4, Order::strided>");
    assert_lacks(file, "\"scan_look_back<4, 16, Order::strided>");
    assert_contains(file, "\"scan_look_back<4, 8, Order::claimed>");
}

static size_t count_winners(served server, const char *query, size_t *shipped) {
    size_t count = 0;
    *shipped = 0;
    for (const char *after = ""; after;) {
        json_t *page =
            json_loads(http_get(server, test_format("/v1/winners/grayscale?%s%s", query, after)).raw, 0, NULL);
        const json_t *winners = json_object_get(page, "winners");
        for (size_t i = 0; i < json_array_size(winners); i++, count++) {
            *shipped += json_is_true(json_object_get(json_array_get(winners, i), "shipped"));
        }
        const json_t *next = json_object_get(page, "next");
        after = json_is_integer(next) ? test_format("&after=%lld", json_integer_value(next)) : NULL;
        json_decref(page);
    }
    return count;
}

static void the_server_answers_and_lists_them_beside_its_own(void **state) {
    (void)state;
    test_folder();
    family *grayscale = open_grayscale();
    fixture_tune(NULL, grayscale, H100, SHAPE, OWN_CONFIG, 1e6);
    size_t shape_count = grayscale->shape_count;
    family_free(grayscale);

    served server = serve(NULL);
    assert_contains(http_get(server, "/v1/best/grayscale?height=512&width=512&gpu=h200").body, "`shipped`:true");
    assert_contains(http_get(server, "/v1/gpus").body, "`NVIDIA H200`");
    size_t shipped = 0;
    assert_int_equal(count_winners(server, "gpu=h100&limit=7", &shipped), shape_count);
    assert_int_equal(shipped, shape_count - 1);
    served_stop(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_answer_with_no_database_and_create_none),
        cmocka_unit_test(the_users_own_winner_takes_precedence_at_its_shape),
        cmocka_unit_test(one_that_the_user_found_wrong_is_not_served),
        cmocka_unit_test(a_namesake_with_other_code_gets_none),
        cmocka_unit_test(a_cuda_file_takes_them_only_for_their_own_capability),
        cmocka_unit_test(a_limit_on_configurations_counts_all_defaults_but_the_last),
        cmocka_unit_test(the_server_answers_and_lists_them_beside_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
