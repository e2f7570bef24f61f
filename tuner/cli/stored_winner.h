/* The configuration that `bench` and `apply` take for the winner. */
#ifndef TUNER_CLI_STORED_WINNER_H
#define TUNER_CLI_STORED_WINNER_H

#include "db/store/store.h"
#include "kernels/model/problem.h"
#include "kernels/model/trial.h"

typedef struct {
    bool exists;   /* False where the lookup would answer with the default, or not at all. */
    bool is_exact; /* It was tuned at this very shape, on this GPU model. */
    config config;
} stored_winner;

/* Asks the lookup rule. */
bool stored_winner_find(store *store, const problem *problem, l2_state l2, stored_winner *result, error *err);

#endif
