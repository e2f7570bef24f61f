/*
 * Writes the rows of results, for runs here and for imports alike. Each function needs a writing transaction, and
 * leaves a row alone that is already there.
 */
#ifndef DB_STORE_RECORDS_H
#define DB_STORE_RECORDS_H

#include "db/store/winners.h"

typedef struct {
    digest uid;
    environment environment;
    digest fingerprint; /* Of the environment; empty for another tuner's results. */
    const char *strategy;
    uint64_t seed;
    int64_t started_at;
    int64_t finished_at; /* 0 while it goes on. */
} run_record;

/* Needs the family, family_id and gpu_id of `run`, and gives it its id. */
bool records_add_run(run *run, const run_record *record, error *err);

/* `sequence` tells the trials of a run apart. */
bool records_add_trial(const run *run, const trial *trial, int64_t sequence, int64_t at, bool *added, error *err);

/* Notes whether the trial's configuration works at its shape, unless something later is known. */
bool records_add_verdict(const run *run, const trial *trial, int64_t at, error *err);

typedef struct {
    decision decision; /* Its `replaces` is not read. */
    bool verified;
    bool pinned;
    bool adopted;
    int64_t at;
} decision_record;

/* Adds to the history only. *decision_id is 0 when the decision was known. */
bool records_add_decision(const run *run, const decision_record *record, int64_t *decision_id, error *err);

/* Puts a decision of the history in force. */
bool records_adopt(store *store, int64_t decision_id, error *err);

#endif
