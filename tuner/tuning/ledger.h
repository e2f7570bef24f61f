/* The latest result of each configuration of one problem, in memory. Start from {0}. */
#ifndef TUNER_TUNING_LEDGER_H
#define TUNER_TUNING_LEDGER_H

#include "base/arena.h"
#include "base/array.h"
#include "kernels/model/trial.h"

typedef struct {
    config config;
    digest variant;
    outcome outcome;
    timing timing;
    int registers;
    int spill_bytes;
    const char *detail;
} ledger_entry;

typedef struct {
    ARRAY(ledger_entry *) entries;
    void *by_config; /* tsearch trees. */
    void *by_variant;
    arena arena;
} ledger;

bool ledger_put(ledger *ledger, const trial *trial, error *err);
void ledger_free(ledger *ledger);

/* NULL when there is none. Several configurations can give one variant; the second finds the first of them. */
const ledger_entry *ledger_find(const ledger *ledger, const config *config);
const ledger_entry *ledger_find_variant(const ledger *ledger, const digest *variant);

/* INFINITY for a failure. */
double ledger_entry_time_us(const ledger_entry *entry);

/* Copies how it ended into a trial, of this configuration or of another with the same variant. */
void ledger_entry_copy(const ledger_entry *entry, trial *trial);

#endif
