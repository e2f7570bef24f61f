/*
 * fill DATABASE FAMILY FIRST COUNT TRIALS: stores winners for the shapes numbered FIRST onwards, with TRIALS trials
 * each, as load for the benchmarks. The GPU is a made-up one, and the times are placeholders.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/rng.h"
#include "db/store/trials.h"
#include "db/store/winners.h"
#include "kernels/manifest/manifest.h"

/* Shape number k has m = 64 * (1 + k % 40) and n = 64 * (1 + k / 40). queries.lua counts in the same way. */
enum {
    GRID_WIDTH = 40,
    GRID_STEP = 64,
    VALUE_COUNT = 8
};

static family *make_family(const char *name, error *err) {
    text revision = {0};
    text_printf(&revision,
                "{\"sources\": {}, \"manifest\": {\"format\": 1, \"name\": \"%s\", \"shape\": {\"m\": {}, \"n\": {}},"
                " \"parameters\": {\"BLOCK\": \"list(range(32, 257, 32))\", \"ITEMS\": \"list(range(1, 9))\","
                "                  \"STAGES\": \"list(range(1, 9))\", \"VECTOR\": [1, 4]},"
                " \"constraints\": [\"n %% VECTOR == 0\", \"4 * BLOCK * ITEMS * STAGES <= shared_memory_limit\"]}}",
                name);
    family *result = text_check(&revision, err) ? manifest_load_revision(revision.data, err) : NULL;
    text_free(&revision);
    return result;
}

/* One trial in ten crashes, and only those have the most STAGES. The last one wins, and has had a winner's checks. */
static bool fill_shape(const run *run, long number, long trial_count, error *err) {
    rng rng = {(uint64_t)number};
    trial trial = {.shape = {{GRID_STEP * (1 + number % GRID_WIDTH), GRID_STEP * (1 + number / GRID_WIDTH)}}};
    bool ok = true;
    for (long left = trial_count - 1; ok && left >= 0; left--) {
        for (int i = 0; i < 4; i++) {
            trial.config.index[i] = (uint16_t)rng_below(&rng, i < 3 ? VALUE_COUNT : 2);
        }
        trial.outcome = left % 10 == 9 ? OUTCOME_CRASHED : OUTCOME_OK;
        trial.config.index[2] =
            trial.outcome == OUTCOME_OK ? trial.config.index[2] % (VALUE_COUNT - 1) : VALUE_COUNT - 1;
        trial.variant = digest_of(&trial.config, sizeof trial.config);
        trial.timing = trial.outcome == OUTCOME_OK ? (timing){1.0 + (double)left, 0, 1, false, 0} : (timing){0};
        ok = trials_add(run, &trial, err);
    }
    const int64_t *tuned = trial.shape.values;
    evidence held = {
        CHECKS_VERSION, {{1, 1}}, {{64 * tuned[0], 64 * tuned[1]}}, 64.0 * (double)(tuned[0] * tuned[1]), {0}};
    return ok && winners_decide(run, &(decision){.kind = DECISION_WON, .trial = &trial, .evidence = &held}, err);
}

static bool fill_shapes(store *store, const family *family, char **numbers, error *err) {
    environment environment = {.gpu = {"Placeholder GPU", 90, 132, 232448}};
    long first = strtol(numbers[0], NULL, 10);
    long count = strtol(numbers[1], NULL, 10);
    run run;
    bool ok = run_begin(store, family, &environment, "none", 0, &run, err);
    for (long number = first; ok && number < first + count; number++) {
        ok = fill_shape(&run, number, strtol(numbers[2], NULL, 10), err);
    }
    return ok;
}

int main(int argc, char **argv) {
    if (argc != 6) {
        fputs("usage: fill DATABASE FAMILY FIRST COUNT TRIALS\n", stderr);
        return 2;
    }

    error err;
    family *family = make_family(argv[2], &err);
    store *store = family ? store_open(argv[1], STORE_WRITE, &err) : NULL;
    bool ok = store && store_begin(store, STORE_WRITE, &err) &&
              store_end(store, fill_shapes(store, family, argv + 3, &err), &err);
    if (!ok) {
        fprintf(stderr, "fill: %s\n", err.message);
    }
    store_close(store);
    family_free(family);
    return ok ? 0 : 1;
}
