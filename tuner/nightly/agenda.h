/* All that a night has to do, as the plan and the database stand at its start. */
#ifndef TUNER_NIGHTLY_AGENDA_H
#define TUNER_NIGHTLY_AGENDA_H

#include "db/store/store.h"
#include "tuner/nightly/entry.h"
#include "tuner/nightly/night_plan.h"

/* Release with free(agenda.items). */
typedef ARRAY(entry) agenda;

/* Hosts that take the same plan, with the same count and different indexes, cover each shape once between them. */
typedef struct {
    size_t index;
    size_t count;
} share;

/* Adds the entries of one card's model. `misses` is what misses_list gives. */
bool agenda_add_model(agenda *agenda, store *store, const night_plan *plan, const environment *card,
                      const json_t *misses, share share, error *err);

#endif
