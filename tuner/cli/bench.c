#include "tuner/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "db/store/families.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tuner/cli/rank_options.h"
#include "tuner/cli/stored_winner.h"

static const double default_run_limit_s = 10;

/* What is timed at one shape. A configuration that is wanted twice is timed once, and has both labels. */
typedef struct {
    problem problem;
    bench_entry entries[BENCH_MAX_ENTRIES];
    char labels[BENCH_MAX_ENTRIES][FAMILY_MAX_NAME + 1];
    size_t count;
} comparison;

static bool add_entry(comparison *all, const char *label, const config *config, const baseline *baseline, error *err) {
    for (size_t i = 0; !baseline && i < all->count; i++) {
        if (config_equal(&all->entries[i].config, config)) {
            size_t length = strlen(all->labels[i]);
            if (!strstr(all->labels[i], label)) {
                snprintf(all->labels[i] + length, sizeof all->labels[i] - length, ", %s", label);
            }
            return true;
        }
    }
    if (all->count == BENCH_MAX_ENTRIES) {
        return error_set(err, ERROR_USAGE,
                         "at most %d can be timed together, with the default, the winner and the baselines",
                         BENCH_MAX_ENTRIES);
    }
    snprintf(all->labels[all->count], sizeof all->labels[0], "%s", label);
    all->entries[all->count++] = (bench_entry){*config, baseline, .outcome = OUTCOME_OK};
    return true;
}

static bool list_entries(const arguments *arguments, store *store, l2_state l2, comparison *all, error *err) {
    const family *family = all->problem.family;
    stored_winner found;
    TRY(stored_winner_find(store, &all->problem, l2, &found, err));
    TRY(add_entry(all, "default", problem_default(&all->problem), NULL, err));
    TRY(!found.exists || add_entry(all, found.is_exact ? "winner" : "nearest winner", &found.config, NULL, err));

    for (size_t i = 0; i < argument_count(arguments, "config"); i++) {
        config given;
        TRY(config_parse_for(&all->problem, argument_at(arguments, "config", i), &given, err));
        TRY(add_entry(all, "given", &given, NULL, err));
    }
    for (size_t i = 0; i < family->baseline_count; i++) {
        TRY(add_entry(all, family->baselines[i].name, problem_default(&all->problem), &family->baselines[i], err));
    }
    return true;
}

static double best_us(const comparison *all) {
    double least = INFINITY;
    for (size_t i = 0; i < all->count; i++) {
        least = all->entries[i].outcome == OUTCOME_OK ? fmin(least, all->entries[i].timing.time_us) : least;
    }
    return least;
}

static void add_row(const comparison *all, size_t index, table *rows) {
    const bench_entry *entry = &all->entries[index];
    text_append(table_cell(rows), all->labels[index]);
    if (entry->outcome == OUTCOME_OK) {
        text_printf(table_cell(rows), "%.2f", entry->timing.time_us);
        text_printf(table_cell(rows), "%.2f", entry->timing.spread_us);
        text_printf(table_cell(rows), "%.2fx", entry->timing.time_us / best_us(all));
    } else {
        text_append(table_cell(rows), outcome_names[entry->outcome]);
        text_append(table_cell(rows), "-");
        text_append(table_cell(rows), "-");
    }

    text *chosen = table_cell(rows);
    if (entry->baseline) {
        text_append(chosen, "(baseline)");
    } else {
        config_format(all->problem.family, &entry->config, chosen);
    }
}

static bool print_table(const comparison *all, error *err) {
    const family *family = all->problem.family;
    text out = {0};
    text_printf(&out, "%s at ", family->name);
    shape_format(family, &all->problem.shape, &out);
    text_printf(&out, " on %s\n", all->problem.gpu.name);

    table rows = table_begin("<what|>time (us)|>spread|>vs best|<configuration");
    for (size_t i = 0; i < all->count; i++) {
        add_row(all, i, &rows);
    }
    table_finish(&rows, &out);

    bool is_disturbed = false;
    for (size_t i = 0; i < all->count; i++) {
        is_disturbed |= all->entries[i].timing.disturbed;
        if (all->entries[i].outcome != OUTCOME_OK) {
            text_printf(&out, "row %zu (%s): %s\n", i + 1, all->labels[i], all->entries[i].detail);
        }
    }
    text_append(&out, is_disturbed ? "The GPU was throttled or shared, so these times are doubtful.\n" : "");
    bool ok = text_write(&out, stdout, "the output", err);
    text_free(&out);
    return ok;
}

static json_t *comparison_to_json(const comparison *all) {
    const family *family = all->problem.family;
    json_t *entries = json_array();
    for (size_t i = 0; i < all->count; i++) {
        const bench_entry *entry = &all->entries[i];
        bool is_timed = entry->outcome == OUTCOME_OK;
        json_array_append_new(entries, json_pack("{ss so* ss so* so* sb so*}", "label", all->labels[i], "config",
                                                 entry->baseline ? NULL : config_to_json(family, &entry->config),
                                                 "outcome", outcome_names[entry->outcome], "time_us",
                                                 is_timed ? json_real(entry->timing.time_us) : NULL, "spread_us",
                                                 is_timed ? json_real(entry->timing.spread_us) : NULL, "disturbed",
                                                 entry->timing.disturbed, "detail",
                                                 is_timed ? NULL : json_string(entry->detail)));
    }
    return json_pack("{so so}", "shape", shape_to_json(family, &all->problem.shape), "entries", entries);
}

typedef struct {
    const arguments *arguments;
    bench_options options;
    store *store;
    family *family;
    shape_list shapes;
    bench *bench;
    json_t *results; /* NULL without --json. */
} bench_command_state;

static bool compare_at(const bench_command_state *state, size_t index, error *err) {
    comparison all = {.problem = {state->family, state->shapes.items[index], bench_environment(state->bench)->gpu}};
    TRY(list_entries(state->arguments, state->store, state->options.l2, &all, err));
    TRY(bench_run(state->bench, &all.problem.shape, all.entries, all.count, err));
    if (state->results) {
        TRY(json_array_append_new(state->results, comparison_to_json(&all)) == 0 || error_out_of_memory(err));
    } else {
        fputs(index > 0 ? "\n" : "", stdout);
        TRY(print_table(&all, err));
    }
    return isfinite(best_us(&all)) || error_set(err, ERROR_NOT_FOUND, "nothing passed: %s", all.entries[0].detail);
}

static bool read_options(const arguments *arguments, bench_options *options, error *err) {
    int64_t device = 0;
    *options = (bench_options){.run_limit_s = default_run_limit_s,
                               .l2 = argument_given(arguments, "warm") ? L2_WARM : L2_COLD};
    TRY(argument_integer(arguments, "device", 0, INT16_MAX, &device, err));
    options->device = (int)device;
    return argument_duration(arguments, "timeout", &options->run_limit_s, err) &&
           target_pool_options(arguments, &options->compile_workers, &options->compile_limit_s, err);
}

static bool compare_all(bench_command_state *state, error *err) {
    const arguments *arguments = state->arguments;
    TRY(read_options(arguments, &state->options, err));
    TRY(state->store = store_open(argument_value(arguments, "db"), STORE_READ_IF_ANY, err));
    TRY(state->family = families_open_sources(state->store, argument_value(arguments, NULL), err));
    TRY(rank_shapes(arguments, state->family, 1, &state->shapes, err));
    if (state->shapes.count == 0) {
        return error_set(err, ERROR_USAGE, "%s lists no \"shapes\", so give one with --shape", state->family->name);
    }
    for (size_t i = 0; i < argument_count(arguments, "config"); i++) {
        TRY(config_parse(state->family, argument_at(arguments, "config", i), &(config){{0}}, err));
    }

    TRY(state->bench = bench_open(state->family, &state->options, err));
    for (size_t i = 0; i < state->shapes.count; i++) {
        TRY(compare_at(state, i, err) || shape_blame(state->family, &state->shapes.items[i], err));
    }
    return !state->results ||
           command_print_json(json_pack("{ss ss ss sO}", "family", state->family->name, "gpu",
                                        bench_environment(state->bench)->gpu.name, "l2",
                                        l2_state_names[state->options.l2], "results", state->results),
                              err);
}

static bool run(const arguments *arguments, error *err) {
    bench_command_state state = {arguments, .results = argument_given(arguments, "json") ? json_array() : NULL};
    bool ok = compare_all(&state, err);
    json_decref(state.results);
    bench_close(state.bench);
    free(state.shapes.items);
    family_free(state.family);
    store_close(state.store);
    return ok;
}

static const option options[] = {
    OPTION_SHAPES,
    {.name = "config", .value = "C", .help = "time this one too, such as BLOCK=256,ITEMS=4", .repeats = true},
    {.name = "device", .value = "I", .help = "the GPU's number (default: 0)"},
    {.name = "warm", .help = "do not flush L2 before each sample"},
    OPTION_JOBS,
    {.name = "timeout", .value = "TIME", .help = "for one run of a variant (default: 10s)"},
    OPTION_COMPILE_TIMEOUT,
    OPTION_DB,
    OPTION_JSON,
    {0},
};

const command bench_command = {
    .name = "bench",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Time given configurations, the default, the winner and the baselines, by turns",
    .options = options,
    .run = run,
};
