#include "tools/benchmark/lineup.h"

#include <math.h>
#include <stdlib.h>

#include "db/store/trials.h"
#include "db/store/winners.h"
#include "kernels/model/config.h"

/* How a configuration did in the stored trials of the first `heats` heats, in each of which it passed. */
typedef struct {
    config config;
    size_t heats;
    double log_time_sum;
} record;

typedef struct {
    ARRAY(record) records;
    size_t heat;
} tally;

static bool enter(lineup *lineup, const config *config, size_t *position, error *err) {
    for (*position = 0; *position < lineup->entry_count; ++*position) {
        if (config_equal(&lineup->entries[*position], config)) {
            return true;
        }
    }
    if (lineup->entry_count == MAX_ENTRIES) {
        return error_set(err, ERROR_LIMIT, "there are more than %d configurations to compare", MAX_ENTRIES);
    }
    lineup->entries[lineup->entry_count++] = *config;
    return true;
}

static bool enter_winner(store *store, const problem *problem, lineup *lineup, error *err) {
    winner stored;
    if (!winners_get(store, problem, L2_COLD, &stored, err)) {
        return false;
    }
    heat added = {.problem = *problem, .stored_us = stored.timing.time_us, .weight = 1};
    return !stored.exists ||
           (enter(lineup, &stored.config, &added.winner, err) && array_push(&lineup->heats, added, err));
}

static bool tally_trial(const trial *trial, void *context, error *err) {
    tally *tally = context;
    if (trial->outcome != OUTCOME_OK) {
        return true;
    }

    for (size_t i = 0; i < tally->records.count; i++) {
        record *known = &tally->records.items[i];
        if (config_equal(&known->config, &trial->config)) {
            if (known->heats == tally->heat) {
                known->heats++;
                known->log_time_sum += log(trial->timing.time_us);
            }
            return true;
        }
    }
    return tally->heat > 0 ||
           array_push(&tally->records, ((record){trial->config, 1, log(trial->timing.time_us)}), err);
}

/* The best compromise may win nowhere, so only the trials can name it. */
static bool enter_all_rounder(store *store, lineup *lineup, error *err) {
    tally tally = {0};
    bool ok = true;
    for (; ok && tally.heat < lineup->heats.count; tally.heat++) {
        ok = trials_visit(store, &lineup->heats.items[tally.heat].problem, L2_COLD, NULL, tally_trial, &tally, err);
    }

    const record *best = NULL;
    for (size_t i = 0; i < tally.records.count; i++) {
        const record *candidate = &tally.records.items[i];
        if (candidate->heats == lineup->heats.count && (!best || candidate->log_time_sum < best->log_time_sum)) {
            best = candidate;
        }
    }

    size_t position;
    ok = ok && (!best || enter(lineup, &best->config, &position, err));
    free(tally.records.items);
    return ok;
}

bool lineup_load(store *store, const family *family, const gpu_model *gpu, lineup *result, error *err) {
    *result = (lineup){.family = family};
    for (size_t i = 0; i < family->shape_count; i++) {
        if (!enter_winner(store, &(problem){family, family->shapes[i], *gpu}, result, err)) {
            return false;
        }
    }
    if (result->heats.count == 0) {
        return error_set(err, ERROR_NOT_FOUND, "%s has no winner for the %s in %s; run `tuner tune %s`", family->name,
                         gpu->name, store_path(store), family->name);
    }

    size_t position;
    return enter(result, &family->default_config, &position, err) && enter_all_rounder(store, result, err);
}

void lineup_free(lineup *lineup) {
    free(lineup->heats.items);
}

bool lineup_ran_everywhere(const lineup *lineup, size_t entry) {
    for (size_t i = 0; i < lineup->heats.count; i++) {
        if (lineup->heats.items[i].entry_us[entry] == 0) {
            return false;
        }
    }
    return true;
}

int lineup_best_single(const lineup *lineup) {
    int best = -1;
    double best_score = INFINITY;
    for (size_t entry = 0; entry < lineup->entry_count; entry++) {
        if (!lineup_ran_everywhere(lineup, entry)) {
            continue;
        }
        double score = 0;
        for (size_t i = 0; i < lineup->heats.count; i++) {
            const heat *heat = &lineup->heats.items[i];
            score += heat->weight * log(heat->entry_us[entry]);
        }
        if (score < best_score) {
            best = (int)entry;
            best_score = score;
        }
    }
    return best;
}
