/*
 * Which environment is the newest of a GPU model. Winners from any other are stale. It follows from all the claims
 * that are stored, taken by date, whatever the order in which they came. Each function needs a writing transaction.
 */
#ifndef DB_STORE_ENVIRONMENTS_H
#define DB_STORE_ENVIRONMENTS_H

#include "db/store/store.h"
#include "kernels/model/trial.h"

/* What this machine uses is the newest in its own database. Call it before the run is added. */
bool environments_adopt(store *store, int64_t gpu_id, const environment *here, int64_t now, error *err);

/* What a database holds to be the newest. */
typedef struct {
    int64_t gpu_id;
    digest fingerprint;
    int64_t since;
    digest replaces; /* What a card that moved to it had used before, or empty. */
    bool used_here;  /* By a run that wrote to this very file. */
} environment_claim;

bool environments_add_claim(store *store, const environment_claim *claim, error *err);

/* Weighs the model's claims by the rule in docs/database.md. Versions are known from runs, so store those first. */
bool environments_update(store *store, int64_t gpu_id, error *err);

#endif
