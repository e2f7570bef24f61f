#include "tools/benchmark/kernels/cases.h"

#include <math.h>
#include <stdlib.h>

#include "db/store/trials.h"
#include "db/store/winners.h"
#include "kernels/model/config.h"

/* How a configuration did in the stored trials of the first `heats` heats, in each of which it passed. */
typedef struct {
    config config;
    size_t items;
    double log_time_sum;
} record;

typedef struct {
    ARRAY(record) records;
    size_t benchmark_case;
} tally;

static bool enter(benchmark_cases *cases, const config *config, size_t *position, error *err) {
    for (*position = 0; *position < cases->entry_count; ++*position) {
        if (config_equal(&cases->entries[*position], config)) {
            return true;
        }
    }
    if (cases->entry_count == MAX_ENTRIES) {
        return error_set(err, ERROR_LIMIT, "there are more than %d configurations to compare", MAX_ENTRIES);
    }
    cases->entries[cases->entry_count++] = *config;
    return true;
}

static bool enter_winner(store *store, const problem *problem, benchmark_cases *cases, error *err) {
    winner stored;
    if (!winners_get(store, problem, L2_COLD, &stored, err)) {
        return false;
    }
    benchmark_case added = {.problem = *problem, .stored_us = stored.timing.time_us, .weight = 1};
    return !stored.exists ||
           (enter(cases, &stored.config, &added.winner, err) && array_push(&cases->items, added, err));
}

static bool tally_trial(const trial *trial, void *context, error *err) {
    tally *tally = context;
    if (trial->outcome != OUTCOME_OK) {
        return true;
    }

    for (size_t i = 0; i < tally->records.count; i++) {
        record *known = &tally->records.items[i];
        if (config_equal(&known->config, &trial->config)) {
            if (known->items == tally->benchmark_case) {
                known->items++;
                known->log_time_sum += log(trial->timing.time_us);
            }
            return true;
        }
    }
    return tally->benchmark_case > 0 ||
           array_push(&tally->records, ((record){trial->config, 1, log(trial->timing.time_us)}), err);
}

/* The best compromise may win nowhere, so only the trials can name it. */
static bool enter_all_rounder(store *store, benchmark_cases *cases, error *err) {
    tally tally = {0};
    bool ok = true;
    for (; ok && tally.benchmark_case < cases->items.count; tally.benchmark_case++) {
        ok = trials_visit(store, &cases->items.items[tally.benchmark_case].problem, L2_COLD, NULL, tally_trial, &tally,
                          err);
    }

    const record *best = NULL;
    for (size_t i = 0; i < tally.records.count; i++) {
        const record *candidate = &tally.records.items[i];
        if (candidate->items == cases->items.count && (!best || candidate->log_time_sum < best->log_time_sum)) {
            best = candidate;
        }
    }

    size_t position;
    ok = ok && (!best || enter(cases, &best->config, &position, err));
    free(tally.records.items);
    return ok;
}

bool benchmark_cases_load(store *store, const family *family, const gpu_model *gpu, benchmark_cases *result,
                          error *err) {
    *result = (benchmark_cases){.family = family};
    for (size_t i = 0; i < family->shape_count; i++) {
        if (!enter_winner(store, &(problem){family, family->shapes[i], *gpu}, result, err)) {
            return false;
        }
    }
    if (result->items.count == 0) {
        return error_set(err, ERROR_NOT_FOUND, "%s has no winner for the %s in %s; run `tuner tune %s`", family->name,
                         gpu->name, store_path(store), family->name);
    }

    size_t position;
    return enter(result, &family->default_config, &position, err) && enter_all_rounder(store, result, err);
}

void benchmark_cases_free(benchmark_cases *cases) {
    free(cases->items.items);
}

bool benchmark_cases_ran_everywhere(const benchmark_cases *cases, size_t entry) {
    for (size_t i = 0; i < cases->items.count; i++) {
        if (cases->items.items[i].entry_us[entry] == 0) {
            return false;
        }
    }
    return true;
}

int benchmark_cases_best_single(const benchmark_cases *cases) {
    int best = -1;
    double best_score = INFINITY;
    for (size_t entry = 0; entry < cases->entry_count; entry++) {
        if (!benchmark_cases_ran_everywhere(cases, entry)) {
            continue;
        }
        double score = 0;
        for (size_t i = 0; i < cases->items.count; i++) {
            const benchmark_case *benchmark_case = &cases->items.items[i];
            score += benchmark_case->weight * log(benchmark_case->entry_us[entry]);
        }
        if (score < best_score) {
            best = (int)entry;
            best_score = score;
        }
    }
    return best;
}
