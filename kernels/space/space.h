/* The legal configurations of one family, for one shape on one GPU. */
#ifndef KERNELS_SPACE_SPACE_H
#define KERNELS_SPACE_SPACE_H

#include "base/rng.h"
#include "kernels/model/problem.h"

typedef struct space space;

/* Fails, naming the constraint at fault, when no configuration is legal. The family must outlive the space. */
space *space_build(const problem *problem, error *err);

/*
 * The same, less what the family's `prune` leaves out; a rule of it that would leave nothing is passed over. Of
 * configurations that differ only in the family's unused parameters, it has just one.
 */
space *space_build_for_search(const problem *problem, error *err);

/* A space given as a list, such as a recorded one. The parameters are borrowed, the configurations copied. */
space *space_from_list(const parameter *parameters, size_t parameter_count, const config *configs, size_t count,
                       error *err);
void space_free(space *space);

size_t space_parameter_count(const space *space);
const parameter *space_parameter(const space *space, size_t index);

/*
 * Parameters that no constraint ties together are listed apart and multiplied, so even 10^12 configurations are
 * usually indexed. Only when one tied group has millions of combinations is a space merely sampled.
 */
bool space_is_indexed(const space *space);

/* Of an indexed space: its size, and its configurations by position. */
uint64_t space_size(const space *space);
config space_at(const space *space, uint64_t position);

/* Of any space. Sampling is uniform when the space is indexed; otherwise it can give up, and returns false. */
bool space_contains(const space *space, const config *config);
bool space_sample(const space *space, rng *rng, config *result);

#endif
