/* Finds, among the candidates considered, the untried one from which the model expects the largest improvement. */
#ifndef TUNER_SEARCH_ACQUISITION_H
#define TUNER_SEARCH_ACQUISITION_H

#include "tuner/search/surrogate.h"

/* Start from {.tried = tried, .model = model}, with the model fitted. */
typedef struct {
    const history *tried;
    const surrogate *model;

    bool has_leader;
    config leader;
    double best_improvement;
} acquisition;

/* Says whether one of the candidates took the lead. */
bool acquisition_consider(acquisition *acquisition, const config *candidates, size_t count);

#endif
