/* How well the strategies that learn do on invented kernels. Seeds are fixed, so the scores are too. */
#include "tests/support/testing.h"
#include "tests/tuner/search/synthetic.h"

static double score(const synthetic *kernel, replay_options options) {
    error err;
    replay_score result;
    options.seeds = options.seeds ? options.seeds : 6;
    assert_ok(replay(&kernel->known_space, &options, &result, &err), err);
    print_message("%s, %zu trials, %zu pending, %zu priors: %.3f\n", search_strategy_name(options.strategy, &err),
                  options.trials, options.pending, options.prior_count, result.mean_fraction);
    return result.mean_fraction;
}

/* 200 results of a related problem, whose times are those of `kernel` to the given power. */
static history related_results(const synthetic *kernel, double power) {
    error err;
    rng rng = {1};
    history results = {0};
    while (results.entries.count < 200) {
        observation result;
        assert_true(space_sample(kernel->space, &rng, &result.config));
        double time = synthetic_time(kernel, &result.config);
        result.time = isinf(time) ? time : pow(time, power) * (1 + 0.05 * rng_uniform(&rng));
        assert_ok(history_put(&results, &result, &err), err);
    }
    return results;
}

static void learning_beats_chance(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_TILES);
    double by_chance = score(&kernel, (replay_options){.strategy = "random", .trials = 100});
    assert_true(score(&kernel, (replay_options){.strategy = "local", .trials = 100}) > by_chance);
    assert_true(score(&kernel, (replay_options){.trials = 100}) > fmax(by_chance, 0.95));
    assert_true(score(&kernel, (replay_options){.trials = 100, .pending = 16}) > fmax(by_chance, 0.95));
    synthetic_free(&kernel);
}

static void finds_an_algorithm_that_uniform_samples_miss(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_PINNED);
    assert_true(score(&kernel, (replay_options){.strategy = "random", .trials = 40}) < 0.85);
    assert_true(score(&kernel, (replay_options){.trials = 40}) > 0.99);
    assert_true(score(&kernel, (replay_options){.strategy = "local", .trials = 80}) > 0.95);
    synthetic_free(&kernel);
}

static void tunes_twenty_parameters_behind_a_full_queue(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_WIDE);
    assert_true(score(&kernel, (replay_options){.strategy = "random", .trials = 100}) < 0.85);
    assert_true(score(&kernel, (replay_options){.trials = 100, .pending = 16, .seeds = 3}) > 0.95);
    synthetic_free(&kernel);
}

static void closes_in_on_one_configuration_among_a_trillion(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_VAST);
    assert_int_equal(space_size(kernel.space), 1000000000000);
    assert_true(score(&kernel, (replay_options){.strategy = "random", .trials = 120}) < 0.7);
    assert_true(score(&kernel, (replay_options){.trials = 120, .seeds = 2}) > 0.9);
    synthetic_free(&kernel);
}

static void follows_a_good_prior_and_outgrows_a_bad_one(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_VAST);
    history alike = related_results(&kernel, 1);
    double alone = score(&kernel, (replay_options){.trials = 20});
    assert_true(score(&kernel, (replay_options){.trials = 20, .priors = &alike, .prior_count = 1}) > alone + 0.05);
    history_free(&alike);
    synthetic_free(&kernel);

    kernel = synthetic_create(SYNTHETIC_TILES);
    history reversed = related_results(&kernel, -1);
    assert_true(score(&kernel, (replay_options){.trials = 80, .priors = &reversed, .prior_count = 1}) > 0.95);
    history_free(&reversed);
    synthetic_free(&kernel);
}

/* Everything fails but for A = 8 and A = 9, so chance wastes four trials in five. */
static double mostly_failing(const void *kernel, const config *config) {
    return config->index[0] >= 8 ? synthetic_time(kernel, config) : INFINITY;
}

static void steers_clear_of_failures(void **state) {
    (void)state;
    error err;
    synthetic kernel = synthetic_create(SYNTHETIC_VAST);
    search *search = search_create(NULL, kernel.space, 0, &err);
    assert_ok(search, err);

    size_t late_failures = 0;
    for (size_t i = 0; i < 100; i++) {
        observation result;
        assert_ok(search_propose(search, &result.config, &err), err);
        result.time = mostly_failing(&kernel, &result.config);
        late_failures += i >= 50 && isinf(result.time);
        assert_ok(search_report(search, &result, &err), err);
    }
    assert_in_range(late_failures, 0, 15);
    search_free(search);
    synthetic_free(&kernel);
}

/* As when a long run is resumed behind a deep queue: more of both kinds than the model holds. */
static void improves_on_a_long_history(void **state) {
    (void)state;
    error err;
    synthetic kernel = synthetic_create(SYNTHETIC_VAST);
    search *search = search_create(NULL, kernel.space, 0, &err);
    assert_ok(search, err);

    rng rng = {7};
    double best_by_chance = INFINITY;
    for (size_t i = 0; i < 1000; i++) {
        observation result;
        assert_true(space_sample(kernel.space, &rng, &result.config));
        result.time = synthetic_time(&kernel, &result.config);
        best_by_chance = fmin(best_by_chance, result.time);
        assert_ok(i % 10 ? search_report(search, &result, &err) : search_claim(search, &result.config, &err), err);
    }

    double best = INFINITY;
    for (size_t i = 0; i < 10; i++) {
        config config;
        assert_ok(search_propose(search, &config, &err), err);
        best = fmin(best, synthetic_time(&kernel, &config));
    }
    assert_true(best < best_by_chance);
    search_free(search);
    synthetic_free(&kernel);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(learning_beats_chance),
        cmocka_unit_test(finds_an_algorithm_that_uniform_samples_miss),
        cmocka_unit_test(tunes_twenty_parameters_behind_a_full_queue),
        cmocka_unit_test(closes_in_on_one_configuration_among_a_trillion),
        cmocka_unit_test(follows_a_good_prior_and_outgrows_a_bad_one),
        cmocka_unit_test(steers_clear_of_failures),
        cmocka_unit_test(improves_on_a_long_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
