/* All that a night has to do, as the plan and the database stand at its start. */
#ifndef TUNER_NIGHTLY_WORK_QUEUE_H
#define TUNER_NIGHTLY_WORK_QUEUE_H

#include "db/store/store.h"
#include "tuner/nightly/nightly_plan.h"
#include "tuner/nightly/work_item.h"

/* Release with free(work queue.items). */
typedef ARRAY(work_item) work_queue;

/* Hosts that take the same plan, with the same count and different indexes, cover each shape once between them. */
typedef struct {
    size_t index;
    size_t count;
} share;

/* Adds the entries of one card's model. `misses` is what misses_list gives. */
bool work_queue_add_model(work_queue *queue, store *store, const nightly_plan *plan, const environment *card,
                          const json_t *misses, share share, error *err);

#endif
