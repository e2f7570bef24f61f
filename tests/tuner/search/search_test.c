/* The promises of search.h, held against every strategy. */
#include "kernels/model/config.h"
#include "tests/support/testing.h"
#include "tests/tuner/search/synthetic.h"

static const char *const strategies[] = {"guided", "local", "random", "exhaustive"};

static search *create(const char *strategy, const synthetic *kernel, uint64_t seed) {
    error err;
    search *result = search_create(strategy, kernel->space, seed, &err);
    assert_ok(result, err);
    return result;
}

/* Proposes a configuration that must be legal and new to `seen`, and adds it there. */
static config propose(search *search, const synthetic *kernel, history *seen) {
    error err;
    observation proposal = {.time = 1};
    assert_ok(search_propose(search, &proposal.config, &err), err);
    assert_true(space_contains(kernel->space, &proposal.config));
    assert_null(history_find(seen, &proposal.config));
    assert_ok(history_put(seen, &proposal, &err), err);
    return proposal.config;
}

static void report(search *search, config config, double time) {
    error err;
    assert_ok(search_report(search, &(observation){config, time}, &err), err);
}

static history run(const char *strategy, const synthetic *kernel, uint64_t seed, size_t trials) {
    search *search = create(strategy, kernel, seed);
    history seen = {0};
    for (size_t i = 0; i < trials; i++) {
        config config = propose(search, kernel, &seen);
        report(search, config, synthetic_time(kernel, &config));
    }
    search_free(search);
    return seen;
}

static void assert_used_up(search *search) {
    error err;
    config config;
    assert_false(search_propose(search, &config, &err));
    assert_int_equal(err.code, ERROR_NOT_FOUND);
}

static void proposes_each_configuration_once_whatever_the_results(void **state) {
    (void)state;
    enum {
        MEASURED,
        ALL_EQUAL,
        ALL_FAILED,
        NEVER_REPORTED,
        WAY_COUNT
    };
    synthetic kernel = synthetic_create(SYNTHETIC_TINY);
    assert_int_equal(space_size(kernel.space), 21);

    for (size_t i = 0; i < COUNT_OF(strategies) * WAY_COUNT; i++) {
        size_t way = i % WAY_COUNT;
        search *search = create(strategies[i / WAY_COUNT], &kernel, i);
        history seen = {0};
        while (seen.entries.count < space_size(kernel.space)) {
            config config = propose(search, &kernel, &seen);
            double times[] = {[MEASURED] = synthetic_time(&kernel, &config), [ALL_EQUAL] = 2, [ALL_FAILED] = INFINITY};
            if (way != NEVER_REPORTED) {
                report(search, config, times[way]);
            }
        }
        assert_used_up(search);
        history_free(&seen);
        search_free(search);
    }
    synthetic_free(&kernel);
}

static void leaves_out_what_was_claimed_or_reported(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_TINY);
    config claimed = synthetic_config(&kernel, "BLOCK=32");
    config reported = synthetic_config(&kernel, "BLOCK=64");
    config illegal = synthetic_config(&kernel, "LOADS=cached,EARLY=true,SCALE=1.5");

    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        error err;
        search *search = create(strategies[i], &kernel, 0);
        assert_ok(search_claim(search, &claimed, &err), err);
        assert_ok(search_claim(search, &illegal, &err), err);
        report(search, reported, 3);
        report(search, reported, 2);

        history seen = {0};
        while (seen.entries.count < space_size(kernel.space) - 2) {
            propose(search, &kernel, &seen);
        }
        assert_null(history_find(&seen, &claimed));
        assert_null(history_find(&seen, &reported));
        assert_used_up(search);
        history_free(&seen);
        search_free(search);
    }
    synthetic_free(&kernel);
}

static void a_seed_repeats_a_run(void **state) {
    (void)state;
    enum {
        TRIALS = 30
    };
    synthetic kernel = synthetic_create(SYNTHETIC_TILES);
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        history first = run(strategies[i], &kernel, 5, TRIALS);
        history again = run(strategies[i], &kernel, 5, TRIALS);
        history other = run(strategies[i], &kernel, 6, TRIALS);

        assert_memory_equal(first.entries.items, again.entries.items, TRIALS * sizeof(observation));
        assert_int_equal(config_equal(&first.entries.items[0].config, &other.entries.items[0].config),
                         string_equal(strategies[i], "exhaustive"));
        history_free(&first);
        history_free(&again);
        history_free(&other);
    }
    synthetic_free(&kernel);
}

static void starts_from_the_legal_winners_of_related_problems(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_TINY);
    const observation closest[] = {
        {synthetic_config(&kernel, "BLOCK=32"), 3},
        {synthetic_config(&kernel, "LOADS=cached,EARLY=true,SCALE=1.5"), 1},
        {synthetic_config(&kernel, "BLOCK=64"), 2},
    };
    const observation failed = {synthetic_config(&kernel, "SCALE=1.5"), INFINITY};
    const observation farthest = {synthetic_config(&kernel, "EARLY=true"), 900};

    const char *const learners[] = {"guided", "local"};
    for (size_t i = 0; i < COUNT_OF(learners); i++) {
        error err;
        search *search = create(learners[i], &kernel, 0);
        assert_ok(search_add_prior(search, closest, COUNT_OF(closest), &err), err);
        assert_ok(search_add_prior(search, &failed, 1, &err), err);
        assert_ok(search_add_prior(search, NULL, 0, &err), err);
        assert_ok(search_add_prior(search, &farthest, 1, &err), err);

        history seen = {0};
        while (seen.entries.count < space_size(kernel.space)) {
            config config = propose(search, &kernel, &seen);
            report(search, config, synthetic_time(&kernel, &config));
        }
        assert_true(config_equal(&seen.entries.items[0].config, &closest[2].config));
        assert_true(config_equal(&seen.entries.items[1].config, &farthest.config));
        history_free(&seen);
        search_free(search);
    }
    synthetic_free(&kernel);
}

static void samples_a_space_that_cannot_be_listed(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_UNINDEXED);
    assert_false(space_is_indexed(kernel.space));

    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        if (!string_equal(strategies[i], "exhaustive")) {
            history seen = run(strategies[i], &kernel, 0, 20);
            history_free(&seen);
        }
    }

    error err;
    assert_null(search_create("exhaustive", kernel.space, 0, &err));
    assert_int_equal(err.code, ERROR_LIMIT);
    synthetic_free(&kernel);
}

static void refuses_results_that_cannot_be(void **state) {
    (void)state;
    error err;
    synthetic kernel = synthetic_create(SYNTHETIC_TINY);
    search *search = create(NULL, &kernel, 0);

    const double times[] = {0, -1, NAN};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        observation result = {kernel.family->default_config, times[i]};
        assert_false(search_report(search, &result, &err));
        assert_contains(err.message, "must be positive");
        assert_false(search_add_prior(search, &result, 1, &err));
    }

    observation outside = {synthetic_config(&kernel, "LOADS=cached,EARLY=true,SCALE=1.5"), 1};
    assert_false(search_report(search, &outside, &err));
    assert_contains(err.message, "outside its space");
    search_free(search);
    synthetic_free(&kernel);
}

static void names_its_strategies(void **state) {
    (void)state;
    error err;
    assert_string_equal(search_strategy_name(NULL, &err), "guided");
    assert_string_equal(search_strategy_name("local", &err), "local");

    assert_null(search_strategy_name("randon", &err));
    assert_int_equal(err.code, ERROR_USAGE);
    assert_contains(err.message, "guided, local, random, exhaustive");
    assert_contains(err.message, "did you mean \"random\"?");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(proposes_each_configuration_once_whatever_the_results),
        cmocka_unit_test(leaves_out_what_was_claimed_or_reported),
        cmocka_unit_test(a_seed_repeats_a_run),
        cmocka_unit_test(starts_from_the_legal_winners_of_related_problems),
        cmocka_unit_test(samples_a_space_that_cannot_be_listed),
        cmocka_unit_test(refuses_results_that_cannot_be),
        cmocka_unit_test(names_its_strategies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
