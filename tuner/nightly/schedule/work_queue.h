/* All that a nightly run has to do, as the plan and the database stand at its start. */
#ifndef TUNER_NIGHTLY_SCHEDULE_WORK_QUEUE_H
#define TUNER_NIGHTLY_SCHEDULE_WORK_QUEUE_H

#include "db/store/misses.h"
#include "tuner/nightly/nightly_plan.h"
#include "tuner/nightly/schedule/work_item.h"

/* Release with free(queue.items). */
typedef ARRAY(work_item) work_queue;

/* Hosts that take the same plan, with the same count and different indexes, cover each shape once between them. */
typedef struct {
    size_t index;
    size_t count;
} shard;

/* Adds the items of one card's model. */
bool work_queue_add_model(work_queue *queue, store *store, const nightly_plan *plan, const environment *card,
                          const miss_list *misses, shard shard, error *err);

#endif
