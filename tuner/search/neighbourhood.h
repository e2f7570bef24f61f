/*
 * Moves about in a space, through its constraints.
 *
 * Changing one parameter often breaks a constraint: another algorithm pins other parameters, a larger tile needs a
 * smaller block. So a few legal examples are kept of every value of every parameter. Such a move starts from an example
 * of the new value, and takes over as much of the origin as stays legal.
 */
#ifndef TUNER_SEARCH_NEIGHBOURHOOD_H
#define TUNER_SEARCH_NEIGHBOURHOOD_H

#include "kernels/space/space.h"

typedef struct neighbourhood neighbourhood;

/* The space must outlive it. */
neighbourhood *neighbourhood_create(const space *space, rng *rng, error *err);
void neighbourhood_free(neighbourhood *neighbourhood);

/* The legal configuration near `origin` in which a parameter has another value. False when none is known. */
bool neighbourhood_move(const neighbourhood *neighbourhood, const config *origin, size_t parameter, size_t value,
                        rng *rng, config *result);

/* Up to `limit` of the moves from `origin`, in random order. */
size_t neighbourhood_list(neighbourhood *neighbourhood, const config *origin, rng *rng, config *neighbours,
                          size_t limit);

/*
 * A legal configuration with a random value of a random parameter. Unlike a uniform sample, it does not overlook an
 * algorithm that has few configurations. False when no example of that value is known.
 */
bool neighbourhood_example(const neighbourhood *neighbourhood, rng *rng, config *result);

#endif
