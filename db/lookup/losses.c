#include "db/lookup/losses.h"

#include <math.h>
#include <stdlib.h>

void fastest_choices_offer(fastest_choices *fastest, int32_t choice, double time_us) {
    timed_choice *items = fastest->items;
    for (size_t i = 0; i < fastest->count; i++) {
        if (items[i].choice == choice) {
            return;
        }
    }
    if (fastest->count == TUNER_MAX_LOSSES && time_us >= items[TUNER_MAX_LOSSES - 1].time_us) {
        return;
    }

    size_t at = fastest->count < TUNER_MAX_LOSSES ? fastest->count++ : TUNER_MAX_LOSSES - 1;
    for (; at > 0 && items[at - 1].time_us > time_us; at--) {
        items[at] = items[at - 1];
    }
    items[at] = (timed_choice){choice, time_us};
}

static int compare_choices(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

size_t losses_write(const fastest_choices *fastest, int32_t *losses) {
    for (size_t i = 0; i < fastest->count; i++) {
        double time_us = fastest->items[i].time_us;
        double loss = isinf(time_us) ? INFINITY : time_us > 0 ? time_us / fastest->items[0].time_us - 1 : 0;
        losses[2 * i] = fastest->items[i].choice;
        losses[2 * i + 1] = (int32_t)lround(fmin(1000 * loss, TUNER_WORST_LOSS));
    }
    qsort(losses, fastest->count, 2 * sizeof *losses, compare_choices);
    losses[2 * fastest->count] = TUNER_LAST;
    return 2 * fastest->count + 1;
}
