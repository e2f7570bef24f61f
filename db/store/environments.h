/* Which environment is the newest of a GPU model. Winners from any other are stale. Both need a writing transaction. */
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
    bool with_run;   /* The same export has brought a run in this environment. */
} environment_claim;

/*
 * Weighs another database's claim, by the rule in docs/database.md. Versions are known from runs, so offer it again
 * once a run in that environment is stored. A claim that was offered before changes nothing.
 */
bool environments_offer(store *store, const environment_claim *claim, error *err);

#endif
