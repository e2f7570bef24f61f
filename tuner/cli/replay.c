/* tuner replay: scores a search strategy on a recorded space. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tuner/cli/command.h"
#include "tuner/replay/recording.h"

static const option replay_command_options[] = {
    {.name = "trials", .value = "N", .help = "configurations to try in each run (default: 100)"},
    {.name = "seeds", .value = "K", .help = "runs to average over (default: 30)"},
    {.name = "seed", .value = "N", .help = "the seed of the first run (default: 0)"},
    {.name = "strategy", .value = "NAME", .help = "guided (the default), local, random or exhaustive"},
    {.name = "pending", .value = "N", .help = "results arrive N proposals late, as behind a compile pool"},
    {.name = "prior", .value = "OTHER.csv", .help = "the same kernel on another GPU or shape", .repeats = true},
    OPTION_JSON,
    {0},
};

static bool read_options(const arguments *arguments, replay_options *options, error *err) {
    int64_t trials = 100;
    int64_t seeds = 30;
    int64_t seed = 0;
    int64_t pending = 0;
    if (!argument_integer(arguments, "trials", 1, INT32_MAX, &trials, err) ||
        !argument_integer(arguments, "seeds", 1, INT32_MAX, &seeds, err) ||
        !argument_integer(arguments, "seed", 0, INT64_MAX, &seed, err) ||
        !argument_integer(arguments, "pending", 0, INT32_MAX, &pending, err)) {
        return false;
    }

    *options = (replay_options){
        .strategy = search_strategy_name(argument_value(arguments, "strategy"), err),
        .trials = (size_t)trials,
        .pending = (size_t)pending,
        .first_seed = (uint64_t)seed,
        .seeds = (size_t)seeds,
        .prior_count = argument_count(arguments, "prior"),
    };
    return options->strategy != NULL;
}

static bool load_priors(const arguments *arguments, const recording *target, history *priors, error *err) {
    for (size_t i = 0; i < argument_count(arguments, "prior"); i++) {
        recording *other = recording_load(argument_at(arguments, "prior", i), err);
        bool ok = other && recording_translate(other, target, &priors[i], err);
        recording_free(other);
        if (!ok) {
            return false;
        }
    }
    return true;
}

static bool print_json(const recording *recording, const replay_options *options, const replay_score *score,
                       error *err) {
    /* clang-format off */
    return command_print_json(json_pack("{s:s, s:I, s:f, s:I, s:I, s:I, s:I, s:f, s:f, s:f, s:I, s:f}",
        "strategy", options->strategy,
        "configurations", (json_int_t)space_size(recording->space),
        "optimum_ms", recording->best_time,
        "trials", (json_int_t)score->trials,
        "seeds", (json_int_t)options->seeds,
        "pending", (json_int_t)options->pending,
        "priors", (json_int_t)options->prior_count,
        "fraction_of_optimum", score->mean_fraction,
        "standard_error", score->standard_error,
        "worst_fraction", score->worst_fraction,
        "optimum_found", (json_int_t)score->optimum_found,
        "choice_ms", score->choice_ms), err);
    /* clang-format on */
}

static void print_summary(const recording *recording, const replay_options *options, const replay_score *score) {
    printf("space                %" PRIu64 " configurations, the best at %g ms\n", space_size(recording->space),
           recording->best_time);
    printf("parameters          ");
    for (size_t i = 0; i < recording->parameter_count; i++) {
        printf(" %s", recording->parameters[i].name);
    }
    printf("\nsearch               %s, %zu trials, %zu pending\n", options->strategy, score->trials, options->pending);
    printf("fraction of optimum  %.4f (standard error %.4f, worst run %.4f)\n", score->mean_fraction,
           score->standard_error, score->worst_fraction);
    printf("optimum found        in %zu of %zu runs\n", score->optimum_found, options->seeds);
    printf("time per choice      %.3f ms\n", score->choice_ms);
}

static bool replay_and_print(const arguments *arguments, const recording *recording, const replay_options *options,
                             error *err) {
    known_space known_space = recording_known_space(recording);
    replay_score score;
    if (!replay(&known_space, options, &score, err)) {
        return false;
    }
    if (argument_given(arguments, "json")) {
        return print_json(recording, options, &score, err);
    }
    print_summary(recording, options, &score);
    return true;
}

static bool run_replay(const arguments *arguments, error *err) {
    replay_options options;
    if (!read_options(arguments, &options, err)) {
        return false;
    }
    history *priors = calloc(options.prior_count + 1, sizeof *priors);
    if (!priors) {
        return error_out_of_memory(err);
    }

    options.priors = priors;
    recording *recording = recording_load(argument_value(arguments, NULL), err);
    bool ok = recording && load_priors(arguments, recording, priors, err) &&
              replay_and_print(arguments, recording, &options, err);

    recording_free(recording);
    for (size_t i = 0; i < options.prior_count; i++) {
        history_free(&priors[i]);
    }
    free(priors);
    return ok;
}

const command replay_command = {
    .name = "replay",
    .operands = "SPACE.csv",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Score a search strategy on a recorded space, with no GPU",
    .options = replay_command_options,
    .run = run_replay,
};
