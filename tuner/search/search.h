/* Chooses which configurations of a space to try. It knows nothing of GPUs, so a recorded space can drive it too. */
#ifndef TUNER_SEARCH_SEARCH_H
#define TUNER_SEARCH_SEARCH_H

#include "tuner/search/history.h"

typedef struct search search;

/* NULL names the default strategy; an unknown name is ERROR_USAGE. The space must outlive the search. */
search *search_create(const char *strategy, const space *space, uint64_t seed, error *err);
void search_free(search *search);

/* Checks a name as search_create does, and gives the one that it stands for. */
const char *search_strategy_name(const char *strategy, error *err);

/*
 * Adds what a related problem (a neighbouring shape, another GPU) measured. Call it before the first proposal, for the
 * closest problem first. Configurations outside the space are ignored.
 */
bool search_add_prior(search *search, const observation *observations, size_t count, error *err);

/*
 * A configuration that was neither proposed nor reported before. Any number may be awaiting their reports. When none
 * is left, it fails with ERROR_NOT_FOUND.
 */
bool search_propose(search *search, config *result, error *err);

/* Takes a configuration that was never proposed (the default, an earlier run's) out of the proposals to come. */
bool search_claim(search *search, const config *config, error *err);

/* The result for a configuration of the space, whether proposed, claimed or neither. */
bool search_report(search *search, const observation *result, error *err);

#endif
