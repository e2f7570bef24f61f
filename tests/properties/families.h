/* Random families with nothing to run, and shapes and configurations of them. */
#ifndef TESTS_PROPERTIES_FAMILIES_H
#define TESTS_PROPERTIES_FAMILIES_H

#include "kernels/model/family.h"
#include "tests/properties/property.h"

enum {
    DRAWN_MAX_CONFIGS = 6 * 4 * 3 * 3 * 2
};

/*
 * Up to four dimensions and five parameters, of every kind, and up to four constraints that a header can say.
 */
family *draw_family(rng *rng, const char *name);

/* Legal in each dimension, and from few enough values that shapes often meet. */
shape draw_shape(rng *rng, const family *family);

/* It need not be legal. */
config draw_config(rng *rng, const family *family);

/* As the command line spells them. */
const char *typed_shape(const family *family, const shape *shape);
const char *typed_config(const family *family, const config *config);

#endif
