/* The default strategy on the recorded spaces of $TUNER_CORPUS, with few seeds. tools/search-scores takes thirty. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/testing.h"
#include "tuner/replay/recording.h"

typedef ARRAY(recording *) corpus;

static int load_corpus(void **state) {
    corpus *spaces = test_calloc(1, sizeof *spaces);
    *state = spaces;
    const char *folder = getenv("TUNER_CORPUS");
    if (!folder || !*folder) {
        return 0;
    }

    glob_t paths;
    assert_int_equal(glob(test_format("%s/spaces/*.csv", folder), 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        error err;
        recording *space = recording_load(paths.gl_pathv[i], &err);
        assert_ok(space && array_push(spaces, space, &err), err);
    }
    globfree(&paths);
    return 0;
}

static int free_corpus(void **state) {
    corpus *spaces = *state;
    for (size_t i = 0; i < spaces->count; i++) {
        recording_free(spaces->items[i]);
    }
    free(spaces->items);
    test_free(spaces);
    return 0;
}

static const corpus *corpus_or_skip(void **state) {
    const corpus *spaces = *state;
    if (spaces->count == 0) {
        skip();
    }
    return spaces;
}

static double score(const recording *space, replay_options options) {
    error err;
    replay_score result;
    known_space known_space = recording_known_space(space);
    assert_ok(replay(&known_space, &options, &result, &err), err);
    return result.mean_fraction;
}

static double mean_score(const corpus *spaces, replay_options options) {
    double mean = 0;
    for (size_t i = 0; i < spaces->count; i++) {
        mean += score(spaces->items[i], options) / (double)spaces->count;
    }
    print_message("%zu trials, %zu pending: %.3f\n", options.trials, options.pending, mean);
    return mean;
}

/* The best of the draws is the first configuration, from the fastest on, that is among them. */
static double expected_by_chance(const recording *space, double draws) {
    size_t size = space->rows.entries.count;
    const observation **ranking = test_calloc(size, sizeof(const observation *));
    size_t count = history_fastest(&space->rows, ranking, size);

    double expected = 0;
    double none_drawn_yet = 1;
    for (size_t i = 0; i < count; i++) {
        double drawn = fmin(1, draws / (double)(size - i));
        expected += none_drawn_yet * drawn * space->best_time / ranking[i]->time;
        none_drawn_yet *= 1 - drawn;
    }
    test_free(ranking);
    return expected;
}

static void random_search_scores_what_probability_says(void **state) {
    const corpus *spaces = corpus_or_skip(state);
    double expected = 0;
    for (size_t i = 0; i < spaces->count; i++) {
        expected += expected_by_chance(spaces->items[i], 100) / (double)spaces->count;
    }
    replay_options options = {.strategy = "random", .trials = 100, .seeds = 400};
    assert_true(fabs(mean_score(spaces, options) - expected) < 0.005);
}

static void comes_close_in_few_trials(void **state) {
    const corpus *spaces = corpus_or_skip(state);
    assert_true(mean_score(spaces, (replay_options){.trials = 50, .seeds = 3}) >= 0.93);
    assert_true(mean_score(spaces, (replay_options){.trials = 100, .seeds = 2}) >= 0.97);
}

static void bears_late_results(void **state) {
    replay_options options = {.trials = 100, .pending = 16, .seeds = 1};
    assert_true(mean_score(corpus_or_skip(state), options) >= 0.95);
}

/* Files are named KERNEL-GPU.csv. */
static bool same_kernel(const recording *a, const recording *b) {
    return strncmp(a->path, b->path, (size_t)(strrchr(a->path, '-') - a->path) + 1) == 0;
}

static void gains_from_the_same_kernel_on_another_gpu(void **state) {
    const corpus *spaces = corpus_or_skip(state);
    double shortfall_alone = 0;
    double shortfall_with_prior = 0;
    for (size_t i = 0; i + 1 < spaces->count; i++) {
        const recording *space = spaces->items[i];
        if (same_kernel(space, spaces->items[i + 1])) {
            error err;
            history prior = {0};
            assert_ok(recording_translate(spaces->items[i + 1], space, &prior, &err), err);
            shortfall_alone += 1 - score(space, (replay_options){.trials = 20, .seeds = 4});
            shortfall_with_prior +=
                1 - score(space, (replay_options){.trials = 20, .seeds = 4, .priors = &prior, .prior_count = 1});
            history_free(&prior);
        }
    }
    print_message("shortfall %.3f alone, %.3f with a prior\n", shortfall_alone, shortfall_with_prior);
    assert_true(shortfall_with_prior < 0.75 * shortfall_alone);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_search_scores_what_probability_says),
        cmocka_unit_test(comes_close_in_few_trials),
        cmocka_unit_test(bears_late_results),
        cmocka_unit_test(gains_from_the_same_kernel_on_another_gpu),
    };
    return cmocka_run_group_tests(tests, load_corpus, free_corpus);
}
