/* An answer stays where its variant is known to work. Each case asks `tuner best` and the exported header. */
#include <string.h>

#include "db/store/history.h"
#include "kernels/manifest/manifest.h"
#include "kernels/model/config.h"
#include "tests/db/fixture.h"
#include "tests/support/compiler.h"

#define LAUNCH "`kernel`: `k<V>`, `args`: [`x`, `y`], "
#define PLAIN_STEP "{" LAUNCH "`grid`: [1], `block`: [32]}"

typedef struct {
    const char *gpu; /* NULL ends a list. */
    int64_t rows;
    int64_t n;
    const char *expected; /* "V=2 nearest_shape", or "none". */
    int alignment;
    int sm_count; /* With these, the GPU is a 9.0 card that need not be stored. */
    int shared_memory_limit;
} question;

static const char *folder;

/* The family k, whose parameter V is 0 by default. */
static run begin_with(const char *steps, environment environment) {
    test_write(folder, "k/k.cu", "");
    const char *path = test_write(
        folder, "k/family.json",
        test_json(test_format("{`format`: 1, `name`: `k`, `source`: `k.cu`, `shape`: {`rows`: {`default`: 1}, `n`: {}},"
                              " `parameters`: {`V`: [0, 1, 2, 16]}, `reference`: `default`, `steps`: [%s], `buffers`: {"
                              "`x`: {`type`: `f32`, `count`: 1, `role`: `input`},"
                              "`tmp`: {`type`: `f32`, `count`: 1, `role`: `scratch`},"
                              "`y`: {`type`: `f32`, `count`: 1, `role`: `output`}}}",
                              steps)));
    error err;
    family *loaded = manifest_examine(path, NULL, &err);
    assert_ok(loaded, err);
    return fixture_begin(NULL, loaded, environment);
}

static void end(const run *run) {
    fixture_end(run);
    family_free((family *)run->family);
}

static int set_up(void **state) {
    (void)state;
    folder = test_folder();
    return 0;
}

static evidence reach(int64_t least_n, int64_t most_n) {
    return (evidence){.least = {{1, least_n}}, .most = {{64, most_n}}, .most_volume = (double)most_n};
}

static const char *ask_command(const question *asked) {
    const char *words[16] = {
        TUNER_BINARY, "best",     "k",
        "--gpu",      asked->gpu, test_format("--shape=rows=%lld,n=%lld", (long long)asked->rows, (long long)asked->n)};
    size_t count = 6;
    if (asked->alignment) {
        words[count++] = test_format("--alignment=%d", asked->alignment);
    }
    if (asked->sm_count) {
        words[count++] = "--cc=9.0";
        words[count++] = test_format("--sm-count=%d", asked->sm_count);
        words[count++] = test_format("--shared-memory-limit=%d", asked->shared_memory_limit);
    }
    process_result result = process_finish(process_start(words));
    char *answer = test_format("%.*s", (int)strcspn(result.out, ":"), result.out);
    if (result.status != 0) {
        assert_contains(result.err, "has no winner that fits");
        return "none";
    }
    *strchr(answer, '\n') = ' ';
    return answer;
}

static const char *run_with_header(const char *statements) {
    assert_exit(run_tuner("export", "k", "-o", test_format("%s/tuned.h", folder)), 0);
    const char *source =
        test_format("#include <stdio.h>\n#include \"tuned.h\"\n"
                    "static tuner_k_answer fresh;\n"
                    "static int say(tuner_gpu gpu, int64_t rows, int64_t n, int bytes, tuner_k_answer *answer) {\n"
                    "    static const char *const names[] = {\"none\", \"exact\", \"nearest_shape\", \"similar_gpu\", "
                    "\"default\"};\n"
                    "    tuner_k_alignments have = {bytes, bytes};\n"
                    "    tuner_match match = tuner_k_next(&gpu, rows, n, bytes ? &have : NULL, answer);\n"
                    "    if (match) printf(\"V=%%d \", answer->config.V);\n"
                    "    puts(names[match]);\n"
                    "    return match != TUNER_MATCH_NONE;\n"
                    "}\nint main(void) {\ntuner_k_answer answer;\n%s\nreturn 0;\n}\n",
                    statements);
    compiler_build(LANGUAGE_CPP11, folder, source, NULL);
    return assert_exit(run_program(compiler_build(LANGUAGE_C99, folder, source, NULL)), 0).out;
}

static void assert_answers(const question *questions) {
    text statements = {0};
    text expected = {0};
    for (const question *asked = questions; asked->gpu; asked++) {
        assert_string_equal(test_format("%lld: %s", (long long)asked->n, ask_command(asked)),
                            test_format("%lld: %s", (long long)asked->n, asked->expected));
        text_printf(&statements,
                    "{ tuner_gpu gpu = {\"%s\", %d, %d, %d}; answer = fresh; say(gpu, %lld, %lld, %d, &answer); }\n",
                    asked->gpu, asked->sm_count ? 90 : 0, asked->sm_count, asked->shared_memory_limit,
                    (long long)asked->rows, (long long)asked->n, asked->alignment);
        text_printf(&expected, "%s\n", asked->expected);
    }
    assert_string_equal(run_with_header(test_keep(&statements)), test_keep(&expected));
}

#define ASSERT_ANSWERS(...) assert_answers((const question[]){__VA_ARGS__, {0}})
#define AT(n_, ...)                                                                                                    \
    { H100_NAME, 1, n_, .expected = __VA_ARGS__ }
#define ON_CARD(sms, bytes, n_, answer)                                                                                \
    { "Card", 1, n_, answer, .sm_count = (sms), .shared_memory_limit = (bytes) }

static void a_winner_answers_only_as_far_as_it_held(void **state) {
    (void)state;
    run run = begin_with(PLAIN_STEP, H100);
    evidence own_shape = {.least = {{1, 1 << 20}}, .most = {{1, 1 << 20}}, .most_volume = 1 << 20};
    fixture_win_checked(&run, "n=2^20", "V=1", 1, own_shape);
    fixture_win_checked(&run, "n=1000", "V=2", 1, reach(100, 4000));
    end(&run);

    ASSERT_ANSWERS(AT(1 << 20, "V=1 exact"), AT((1 << 20) + 3, "V=0 default"), AT(100, "V=2 nearest_shape"),
                   AT(99, "V=0 default"), AT(4000, "V=2 nearest_shape"), AT(4001, "V=0 default"),
                   {H100_NAME, 4, 1000, .expected = "V=2 nearest_shape"},
                   {H100_NAME, 5, 1000, .expected = "V=0 default"}, ON_CARD(114, 99999, 1 << 20, "V=1 similar_gpu"),
                   ON_CARD(114, 99999, (1 << 20) + 3, "V=0 default"));
}

static void evidence_follows_a_rollback_and_a_mere_trial_keeps_to_its_shape(void **state) {
    (void)state;
    run run = begin_with(PLAIN_STEP, H100);
    fixture_win_checked(&run, "n=1000", "V=1", 2, reach(500, 2000));
    fixture_win_checked(&run, "n=1000", "V=2", 1, reach(1, 1 << 30));
    problem asked = {run.family, {{1, 1000}}, H100.gpu};
    error err;
    assert_ok(history_roll_back(run.store, &asked, L2_COLD, INTERCONNECT_NONE, &err), err);
    ASSERT_ANSWERS(AT(2000, "V=1 nearest_shape"), AT(2001, "V=0 default"));

    trial loser = fixture_trial(&run, "n=1000", "V=16", OUTCOME_OK, 9);
    assert_ok(trials_add(&run, &loser, &err) &&
                  history_pin(run.store, &asked, L2_COLD, INTERCONNECT_NONE, &loser.config, &err),
              err);
    ASSERT_ANSWERS(AT(1000, "V=16 exact"), AT(1001, "V=0 default"));
    end(&run);
}

static void an_unchecked_result_does_not_displace_a_checked_one(void **state) {
    (void)state;
    run run = begin_with(PLAIN_STEP, H100);
    fixture_win_checked(&run, "n=1000", "V=1", 5, reach(1, 2000));
    const char *elsewhere = test_format("%s/elsewhere.db", folder);
    fixture_tune(elsewhere, run.family, H100, "n=1000", "V=2", 1);
    assert_int_equal(fixture_import(NULL, fixture_export(elsewhere, "jsonl", true)).winners_rejected, 1);
    end(&run);
}

static void what_was_ever_wrong_is_served_only_where_it_has_passed(void **state) {
    (void)state;
    environment older = H100;
    string_copy(older.driver, sizeof older.driver, "570.1");
    const environment places[] = {H100, older, A100};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        folder = test_folder();
        run run = begin_with(PLAIN_STEP, places[i]);
        fixture_fail(&run, "n=1000", "V=1");
        end(&run);

        run = begin_with(PLAIN_STEP, H100);
        fixture_win_checked(&run, "n=1024", "V=1", 1, reach(1, 1 << 30));
        end(&run);
        ASSERT_ANSWERS(AT(1024, "V=1 exact"), AT(200, "V=0 default"), AT(1000, "V=0 default"),
                       ON_CARD(114, 99999, 1024, "V=0 default"));
    }

    run run = begin_with(PLAIN_STEP, H100);
    trial passed = fixture_trial(&run, "n=2000", "V=1", OUTCOME_OK, 1);
    error err;
    fixture_fail(&run, "n=2000", "V=1");
    assert_ok(trials_add(&run, &passed, &err), err);
    fixture_fail(&run, "n=7", "V=0");
    end(&run);
    const char *winners = fixture_export(NULL, "jsonl", false);
    folder = test_folder();
    fixture_import(NULL, winners);
    ASSERT_ANSWERS(AT(1024, "V=1 exact"), AT(2000, "V=1 nearest_shape"), AT(200, "none"));
}

static void a_wrong_result_under_an_older_driver_bars_the_winner_until_it_passes(void **state) {
    (void)state;
    run lagging;
    run run = begin_with(PLAIN_STEP, H100);
    fixture_win(&run, "n=1024", "V=1", 1);
    environment older = H100;
    string_copy(older.driver, sizeof older.driver, "570.1");
    const char *elsewhere = test_format("%s/elsewhere.db", folder);
    lagging = fixture_begin(elsewhere, run.family, older);
    fixture_fail(&lagging, "n=1024", "V=1");
    fixture_end(&lagging);

    fixture_import(NULL, fixture_export(elsewhere, "jsonl", false));
    ASSERT_ANSWERS(AT(1024, "V=0 default"));
    fixture_win(&run, "n=1024", "V=1", 1);
    ASSERT_ANSWERS(AT(1024, "V=1 exact"), AT(1025, "V=0 default"));
    end(&run);
}

static void a_failure_of_other_code_confines_nothing(void **state) {
    (void)state;
    run run = begin_with("{" LAUNCH "`grid`: [2], `block`: [32]}", H100);
    fixture_fail(&run, "n=1000", "V=1");
    end(&run);
    run = begin_with(PLAIN_STEP, H100);
    fixture_win(&run, "n=1024", "V=1", 1);
    end(&run);
    ASSERT_ANSWERS(AT(200, "V=1 nearest_shape"), AT(1000, "V=1 nearest_shape"));
}

static void an_answer_states_its_alignment_and_gives_way_to_a_tested_one(void **state) {
    (void)state;
    run run = begin_with(PLAIN_STEP, H100);
    evidence vectors = reach(1, 1 << 20);
    vectors.alignments[0] = 16;
    fixture_win_checked(&run, "n=1000", "V=1", 1, vectors);
    fixture_win_checked(&run, "n=4000", "V=2", 1, reach(2000, 1 << 20));
    fixture_win_checked(&run, "n=8000", "V=1", 1, vectors);
    end(&run);

    assert_contains(fixture_best(NULL, "k", NULL, "n=1000"), "`alignment`:{`x`:16,`y`:4},`alignment_tested`:true");
    assert_contains(fixture_best(NULL, "k", NULL, "n=2^21"), "`alignment`:{`x`:4,`y`:4},`revision`");
    ASSERT_ANSWERS(AT(8000, "V=1 exact", .alignment = 16), AT(8000, "V=2 nearest_shape", .alignment = 8),
                   AT(1000, "none", .alignment = 4), AT(1 << 21, "V=0 default", .alignment = 4),
                   AT(4000, "none", .alignment = 2));
    assert_string_equal(run_with_header("tuner_gpu gpu = {\"" H100_NAME "\", 0, 0, 0}; answer = fresh;"
                                        "while (say(gpu, 1, 8000, 0, &answer)) printf(\"%d\\n\", answer.alignment.x);"),
                        "V=1 exact\n16\nV=2 nearest_shape\n4\nV=0 default\n4\nnone\n");
}

static void win_with(const char *steps, const char *config) {
    folder = test_folder();
    run run = begin_with(steps, H100);
    fixture_win(&run, "n=64", config, 1);
    end(&run);
}

static void what_cannot_launch_gives_way(void **state) {
    (void)state;
    win_with("{" LAUNCH "`grid`: [1], `block`: [32], `shared`: `4 * n * V`}", "V=1");
    ASSERT_ANSWERS(AT(58112, "V=1 nearest_shape"), AT(100000, "V=0 default"), ON_CARD(114, 255, 64, "V=0 default"));

    win_with("{" LAUNCH "`grid`: [1, `n // 2 if V else 1`], `block`: [`n / 64 if V else 32`]}", "V=1");
    ASSERT_ANSWERS(AT(65536, "V=1 nearest_shape"), AT(65600, "V=0 default"), AT(65, "V=0 default"));

    win_with("{" LAUNCH "`grid`: [`n`], `block`: [32], `cluster`: [`max(V, 1)`]}", "V=16");
    ASSERT_ANSWERS(ON_CARD(114, 99999, 64, "V=16 similar_gpu"), ON_CARD(16, 99999, 64, "V=0 default"),
                   AT(65, "V=0 default"), AT(INT64_C(1) << 31, "none"));

    win_with("{" LAUNCH "`grid`: [`n`], `block`: [1024], `cooperative`: `V > 0`}", "V=1");
    ASSERT_ANSWERS(AT(264, "V=1 nearest_shape"), AT(265, "V=0 default"), ON_CARD(16, 99999, 64, "V=0 default"));
}

static void a_launch_inside_loops_and_conditions_is_checked_too(void **state) {
    (void)state;
    win_with("{`for`: `part`, `in`: `[1, 2]`, `steps`: [{`for`: `at`, `in`: `range(0, n, 64)`, `steps`: ["
             "  {`if`: `at % 128 == 0`, " LAUNCH "`grid`: [1], `block`: [32], `shared`: `V * part * at * 100`}]}]},"
             "{`for`: `down`, `in`: `range(n, 0, -1000)`, `steps`: [" PLAIN_STEP "]}",
             "V=1");
    ASSERT_ANSWERS(AT(1280, "V=1 nearest_shape"), AT(1281, "V=0 default"));
}

#define TEST(name) cmocka_unit_test_setup(name, set_up)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_winner_answers_only_as_far_as_it_held),
        TEST(evidence_follows_a_rollback_and_a_mere_trial_keeps_to_its_shape),
        TEST(an_unchecked_result_does_not_displace_a_checked_one),
        TEST(what_was_ever_wrong_is_served_only_where_it_has_passed),
        TEST(a_wrong_result_under_an_older_driver_bars_the_winner_until_it_passes),
        TEST(a_failure_of_other_code_confines_nothing),
        TEST(an_answer_states_its_alignment_and_gives_way_to_a_tested_one),
        TEST(what_cannot_launch_gives_way),
        TEST(a_launch_inside_loops_and_conditions_is_checked_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
