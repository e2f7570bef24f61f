/*
 * Writes the rows of results, for runs here and for imports alike. Each function needs a writing transaction, and
 * leaves a row alone that is already there. None moves a winner: see selection.h.
 */
#ifndef DB_STORE_RECORDS_H
#define DB_STORE_RECORDS_H

#include "db/store/winners.h"

typedef struct {
    digest uid;
    environment environment;
    digest fingerprint; /* Of the environment; empty for another tuner's results. */
    digest checkout;    /* See revisions.h. */
    const char *strategy;
    uint64_t seed;
    int64_t started_at;
    int64_t finished_at; /* 0 while it goes on. */
} run_record;

/* Needs the store, family, family_id and gpu_id of `run`, and fills in the rest. */
bool records_add_run(run *run, const run_record *record, error *err);

bool records_put_problem(const run *run, const shape *shape, int64_t *problem_id, error *err);

typedef struct {
    const trial *trial;
    int64_t sequence; /* Tells the trials of a run apart. */
    int64_t at;
    int64_t stored_at; /* For one that was measured elsewhere. */

    bool was_added;
    bool has_verdict; /* Its configuration has failed or won at this problem, so this may move a winner. */
} trial_record;

/* Sets the record's last two members. */
bool records_add_trial(const run *run, int64_t problem_id, trial_record *record, error *err);

/* Notes that the trial's variant ended as it did at this moment. */
bool records_add_verdict(const run *run, int64_t problem_id, const trial *trial, int64_t at, error *err);

/* Notes the passes of whatever has failed at the problem, from trials that were stored before the failure was. */
bool records_add_passes(store *store, int64_t problem_id, error *err);

typedef struct {
    decision decision; /* Its `replaces` is not read. */
    int64_t replaces_at;
    digest decided_under; /* Empty for the revision of its run. */
    bool verified;
    bool pinned;
    bool adopted;
    int64_t at;
} decision_record;

/* Now, or just after the problem's last decision if that came from a machine whose clock runs ahead. */
bool records_date_decision(store *store, int64_t problem_id, int64_t *at, error *err);

/* *decision_id is 0 when the decision was known. */
bool records_add_decision(const run *run, int64_t problem_id, const decision_record *record, int64_t *decision_id,
                          error *err);

#endif
