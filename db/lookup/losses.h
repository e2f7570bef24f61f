/* Makes one shape's losses, as estimate.h reads them, from its times. */
#ifndef DB_LOOKUP_LOSSES_H
#define DB_LOOKUP_LOSSES_H

#include "db/lookup/estimate.h"

enum {
    LOSSES_MAX_LENGTH = 2 * TUNER_MAX_LOSSES + 1
};

typedef struct {
    int32_t choice;
    double time_us; /* INFINITY if it failed. */
} timed_choice;

/* The fastest of the choices that are offered. Start with a count of 0. */
typedef struct {
    size_t count;
    timed_choice items[TUNER_MAX_LOSSES];
} fastest_choices;

/* A choice that it has already is ignored. */
void fastest_choices_offer(fastest_choices *fastest, int32_t choice, double time_us);

/* Gives the length, with the TUNER_LAST. */
size_t losses_write(const fastest_choices *fastest, int32_t *losses);

#endif
