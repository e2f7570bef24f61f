/* Which entry a free card takes next, and how long it may search. */
#ifndef TUNER_NIGHTLY_DISPATCH_H
#define TUNER_NIGHTLY_DISPATCH_H

#include "tuner/nightly/agenda.h"

typedef struct {
    const environment *card;
    size_t model_card_count; /* How many cards share the entries of its model. */
    double search_left_s;    /* Below 0, only timing goes on. */
    double threshold;
} vacancy;

/* NULL when nothing is for this card now. */
entry *dispatch_choose(const agenda *agenda, const vacancy *vacancy);

double dispatch_search_s(const agenda *agenda, const vacancy *vacancy, const entry *chosen);

#endif
