/* One family's winners and failures in memory, laid out for rule.h. They never change, so threads may share them. */
#ifndef DB_LOOKUP_FAMILY_INDEX_H
#define DB_LOOKUP_FAMILY_INDEX_H

#include "db/lookup/gpus.h"
#include "db/lookup/rule.h"
#include "kernels/model/trial.h"

/* What an answer says about the winner that it comes from. */
typedef struct {
    bool verified;
    bool stale;
    bool pinned;
    const char *measured_json;
} winner_status;

/* For one state of L2. */
typedef struct {
    const family *family;
    tuner_table rule;

    /* Every configuration that can be an answer, sorted. The rule knows them by position. */
    const config *choices;
    const char **choices_json;
    size_t choice_count;

    /* The winners of all models, one after another, and a standing for each of these rows. */
    const int64_t *winner_cells;
    const winner_status *winners;
    size_t winner_count;
} ranking;

typedef struct {
    arena arena;
    family *family;
    gpu_list gpus;
    ranking rankings[L2_STATE_COUNT];
} family_index;

/* Judges the stored results of these GPU models by `family`, which it takes over, even when it fails. */
family_index *family_index_build(store *store, family *family, const gpu_list *gpus, error *err);

/* The same, by the family that families_load finds. */
family_index *family_index_load(store *store, const char *family_name, const gpu_list *gpus, error *err);

void family_index_free(family_index *index);

#endif
