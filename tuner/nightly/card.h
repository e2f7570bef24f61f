/* A process that tunes on one card whatever it is sent. It has a process of its own so that it can be ended on time. */
#ifndef TUNER_NIGHTLY_CARD_H
#define TUNER_NIGHTLY_CARD_H

#include "tuner/nightly/entry.h"
#include "tuner/nightly/night_plan.h"
#include "tuner/tuning/tuning.h"
#include "tuner/workers/worker.h"

/* Set the first four, and zero the rest. */
typedef struct {
    const night_plan *plan;
    const environment *environment;
    tuning_options options; /* Its `stop` must lie in shared memory. */
    int64_t night_began_at;

    worker worker;
    entry *visiting;
} card;

/*
 * Starts a visit, which searches for `search_s` but not past the moment `until_s` of clock_now_s. The caller must have
 * no database open: SQLite's connections do not survive a fork.
 */
bool card_send(card *card, entry *entry, double search_s, double until_s, error *err);

/*
 * Ends the visit once `worker.channel` is ready. False means that the card itself is of no use, and says nothing about
 * the entry.
 */
bool card_receive(card *card, finding *result, error *err);

/* A visit is cut off, and loses only its unfinished trial. */
void card_stop(card *card);

#endif
