/* Which item an idle card takes next, and how long it may search. */
#ifndef TUNER_NIGHTLY_SCHEDULE_PRIORITY_H
#define TUNER_NIGHTLY_SCHEDULE_PRIORITY_H

#include "tuner/nightly/schedule/work_queue.h"

typedef struct {
    const environment *card;
    size_t model_card_count; /* How many cards share the items of its model. */
    double search_left_s;    /* Below 0, only timing goes on. */
    double threshold;

    /* How many usable cards of its model lie in a row before it, and after it. */
    int neighbours_before;
    int neighbours_after;
} idle_gpu;

/*
 * An item with N ranks takes N neighbouring cards, and is sent to the first of them. The row is cut into groups from
 * its start, so that no two groups overlap.
 */
bool idle_gpu_fits(const work_item *item, const idle_gpu *idle);

/* NULL when nothing is for this card now. */
work_item *priority_choose(const work_queue *queue, const idle_gpu *idle);

double priority_search_s(const work_queue *queue, const idle_gpu *idle, const work_item *chosen);

#endif
