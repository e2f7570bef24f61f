/* A run: one use of the tuner, with one revision of a family, on one card. Every result belongs to a run. */
#ifndef DB_STORE_RUNS_H
#define DB_STORE_RUNS_H

#include "db/store/store.h"
#include "kernels/model/trial.h"

/* Plain data. It borrows the store and the family. */
typedef struct {
    store *store;
    const family *family;
    int64_t id;
    digest uid;
    int64_t family_id;
    int64_t gpu_id;
    interconnect interconnect;
} run;

/* Makes `environment` the newest of its GPU model. The revision may become the current one: see revisions.h. */
bool run_begin(store *store, const family *family, const environment *environment, const char *strategy, uint64_t seed,
               run *result, error *err);

/* store_begin for writing. It fails if the database has been restored to a moment before the run. */
bool run_begin_writing(const run *run, error *err);

/* A run that is never finished, because it was killed, keeps its results all the same. */
bool run_finish(const run *run, error *err);

/* The most that the run's GPU model was measured to reach. */
bool run_set_roofline(const run *run, double gb_per_s, double tflop_per_s, error *err);

#endif
