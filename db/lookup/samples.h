/* Lays out one model's cross-measurements for the rule. */
#ifndef DB_LOOKUP_SAMPLES_H
#define DB_LOOKUP_SAMPLES_H

#include "db/lookup/family_results.h"
#include "db/lookup/ranking.h"

/* `winners` has an item for each of the model's. A model whose winners have no times gets no samples. */
bool samples_lay_out(const ranking *ranking, const stored_winner *const *winners, tuner_model *model, arena *arena,
                     error *err);

/* The length of a model's `losses`. */
size_t samples_loss_count(const tuner_table *table, const tuner_model *model);

#endif
