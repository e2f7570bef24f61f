/* How much each parameter matters, as far as a problem's trials tell. */
#ifndef API_WINNERS_INFLUENCE_H
#define API_WINNERS_INFLUENCE_H

#include "base/array.h"
#include "kernels/model/family.h"

typedef struct {
    config config;
    double time_us; /* INFINITY for a failure. */
} timed_config;
typedef ARRAY(timed_config *) timed_configs;

typedef struct {
    size_t trials;
    size_t passed;
    double best_us; /* INFINITY when none passed. */
} value_record;

/*
 * Fills one record for each of the parameter's values, and gives the share, from 0 to 1, of the variance of the
 * logarithm of time that the parameter explains alone, less what as many groups would explain by chance.
 */
bool influence_of_parameter(const timed_configs *trials, size_t parameter_index, size_t value_count,
                            value_record *records, double *share, error *err);

#endif
