/* Which item an idle card takes next, and how long it may search. */
#ifndef TUNER_NIGHTLY_SCHEDULE_DISPATCH_H
#define TUNER_NIGHTLY_SCHEDULE_DISPATCH_H

#include "tuner/nightly/schedule/work_queue.h"

typedef struct {
    const environment *card;
    size_t model_card_count; /* How many cards share the items of its model. */
    double search_left_s;    /* Below 0, only timing goes on. */
    double threshold;
} idle_gpu;

/* NULL when nothing is for this card now. */
work_item *dispatch_choose(const work_queue *queue, const idle_gpu *idle);

double dispatch_search_s(const work_queue *queue, const idle_gpu *idle, const work_item *chosen);

#endif
