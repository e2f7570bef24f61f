#include "tools/benchmark/kernels/cases.h"

#include <math.h>
#include <stdlib.h>

#include "db/store/trials.h"
#include "db/store/winners.h"
#include "kernels/model/config.h"

/* How a configuration did in the stored trials of the first `case_count` cases, in each of which it passed. */
typedef struct {
    config config;
    size_t case_count;
    double log_time_sum;
} record;

typedef struct {
    ARRAY(record) records;
    size_t case_index;
} trial_totals;

static bool add_config(benchmark_cases *cases, const config *config, size_t *position, error *err) {
    for (*position = 0; *position < cases->config_count; ++*position) {
        if (config_equal(&cases->configs[*position], config)) {
            return true;
        }
    }
    if (cases->config_count == MAX_CONFIGS) {
        return error_set(err, ERROR_LIMIT, "there are more than %d configurations to compare", MAX_CONFIGS);
    }
    cases->configs[cases->config_count++] = *config;
    return true;
}

static bool add_winner(store *store, const problem *problem, benchmark_cases *cases, error *err) {
    winner stored;
    if (!winners_get(store, problem, L2_COLD, &stored, err)) {
        return false;
    }
    benchmark_case added = {.problem = *problem, .stored_us = stored.timing.time_us, .weight = 1};
    return !stored.exists ||
           (add_config(cases, &stored.config, &added.winner, err) && array_push(&cases->list, added, err));
}

static bool add_trial(const trial *trial, void *context, error *err) {
    trial_totals *totals = context;
    if (trial->outcome != OUTCOME_OK) {
        return true;
    }

    for (size_t i = 0; i < totals->records.count; i++) {
        record *known = &totals->records.items[i];
        if (config_equal(&known->config, &trial->config)) {
            if (known->case_count == totals->case_index) {
                known->case_count++;
                known->log_time_sum += log(trial->timing.time_us);
            }
            return true;
        }
    }
    return totals->case_index > 0 ||
           array_push(&totals->records, ((record){trial->config, 1, log(trial->timing.time_us)}), err);
}

/* The best compromise may win nowhere, so only the trials can name it. */
static bool add_best_compromise(store *store, benchmark_cases *cases, error *err) {
    trial_totals totals = {0};
    bool ok = true;
    for (; ok && totals.case_index < cases->list.count; totals.case_index++) {
        ok = trials_visit(store, &cases->list.items[totals.case_index].problem, L2_COLD, NULL, add_trial, &totals, err);
    }

    const record *best = NULL;
    for (size_t i = 0; i < totals.records.count; i++) {
        const record *candidate = &totals.records.items[i];
        if (candidate->case_count == cases->list.count && (!best || candidate->log_time_sum < best->log_time_sum)) {
            best = candidate;
        }
    }

    ok = ok && (!best || add_config(cases, &best->config, &cases->compromise, err));
    free(totals.records.items);
    return ok;
}

bool benchmark_cases_load(store *store, const family *family, const gpu_model *gpu, benchmark_cases *result,
                          error *err) {
    *result = (benchmark_cases){.family = family, .compromise = MAX_CONFIGS};
    for (size_t i = 0; i < family->shape_count; i++) {
        if (!add_winner(store, &(problem){family, family->shapes[i], *gpu}, result, err)) {
            return false;
        }
    }
    if (result->list.count == 0) {
        return error_set(err, ERROR_NOT_FOUND, "%s has no winner for the %s in %s; run `tuner tune %s`", family->name,
                         gpu->name, store_path(store), family->name);
    }

    for (size_t i = 0; i < result->list.count; i++) {
        benchmark_case *item = &result->list.items[i];
        TRY(add_config(result, problem_default(&item->problem), &item->by_default, err));
    }
    return add_best_compromise(store, result, err);
}

void benchmark_cases_free(benchmark_cases *cases) {
    free(cases->list.items);
}

bool benchmark_cases_compares(const benchmark_cases *cases, const benchmark_case *item, size_t position) {
    bool is_candidate = position == cases->compromise;
    for (size_t i = 0; i < cases->list.count; i++) {
        is_candidate |= cases->list.items[i].weight > 0 && cases->list.items[i].winner == position;
    }
    return position == item->winner || position == item->by_default || (item->weight > 0 && is_candidate);
}

bool benchmark_cases_ran_everywhere(const benchmark_cases *cases, size_t position) {
    for (size_t i = 0; i < cases->list.count; i++) {
        if (cases->list.items[i].weight > 0 && cases->list.items[i].config_us[position] == 0) {
            return false;
        }
    }
    return true;
}

int benchmark_cases_best_single(const benchmark_cases *cases) {
    int best = -1;
    double best_score = INFINITY;
    for (size_t position = 0; position < cases->config_count; position++) {
        if (!benchmark_cases_ran_everywhere(cases, position)) {
            continue;
        }
        double score = 0;
        for (size_t i = 0; i < cases->list.count; i++) {
            const benchmark_case *item = &cases->list.items[i];
            score += item->weight > 0 ? item->weight * log(item->config_us[position]) : 0;
        }
        if (score < best_score) {
            best = (int)position;
            best_score = score;
        }
    }
    return best;
}
