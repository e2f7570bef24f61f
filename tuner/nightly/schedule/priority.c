#include "tuner/nightly/schedule/priority.h"

#include <math.h>

#include "base/chars.h"
#include "tuner/range/range_tuning.h"

/* A shape with no current winner gets this many times the share of one that has. */
static const double urgent_weight = 4;

/* A deeper search of less than this is mostly its final round, so it is better to search fewer shapes. */
static const double worthwhile_search_s = 5;
static const double shortest_search_s = 0.5;

static const int64_t day_us = INT64_C(1000000) * 86400;

bool idle_gpu_fits(const work_item *item, const idle_gpu *idle) {
    return gpu_is_same_model(&item->gpu, &idle->card->gpu) &&
           (item->ranks <= 1 ||
            (idle->neighbours_before % item->ranks == 0 && idle->neighbours_after >= item->ranks - 1));
}

static bool can_take(const work_item *item, const idle_gpu *idle) {
    if (item->busy || item->next == WORK_NONE || !idle_gpu_fits(item, idle)) {
        return false;
    }
    bool on_baseline = !item->baseline_uuid[0] || string_equal(item->baseline_uuid, idle->card->uuid);
    if (item->next == WORK_RETIME) {
        return on_baseline;
    }
    if (item->next == WORK_SEARCH_DEEPER) {
        return idle->search_left_s >= shortest_search_s &&
               (on_baseline || work_item_verdict(item, idle->threshold) != VERDICT_REGRESSED);
    }
    return idle->search_left_s > 0;
}

/*
 * What a short run left out comes first on the next. Ties keep the plan's order, which keeps a card on one family:
 * changing it costs a new context.
 */
static bool comes_before(const work_item *a, const work_item *b) {
    if (a->next != b->next) {
        return a->next < b->next;
    }
    if (a->is_range != b->is_range) {
        return b->is_range; /* It builds on the single shapes within it. */
    }
    if (a->next == WORK_TUNE_MISSED) {
        return a->misses > b->misses;
    }
    if (a->next == WORK_SEARCH_DEEPER) {
        return a->deeper_searches != b->deeper_searches ? a->deeper_searches < b->deeper_searches
                                                        : a->trials < b->trials;
    }
    return a->decided_at / day_us < b->decided_at / day_us;
}

work_item *priority_choose(const work_queue *queue, const idle_gpu *idle) {
    work_item *chosen = NULL;
    for (size_t i = 0; i < queue->count; i++) {
        work_item *candidate = &queue->items[i];
        if (can_take(candidate, idle) && (!chosen || comes_before(candidate, chosen))) {
            chosen = candidate;
        }
    }
    return chosen;
}

static double weight_of(const work_item *item) {
    return (item->next < WORK_RETIME ? urgent_weight : 1) * (item->is_range ? RANGE_SHARES : 1);
}

/* A share of the time that is left, so what one search leaves unused goes to the rest. */
double priority_search_s(const work_queue *queue, const idle_gpu *idle, const work_item *chosen) {
    if (chosen->next == WORK_RETIME) {
        return 0;
    }

    double total_weight = 0;
    for (size_t i = 0; i < queue->count; i++) {
        const work_item *other = &queue->items[i];
        bool competes = other->next != WORK_NONE && other->deeper_searches <= chosen->deeper_searches &&
                        gpu_is_same_model(&other->gpu, &chosen->gpu);
        total_weight += competes ? weight_of(other) * fmax(1, other->ranks) : 0;
    }
    double share_s = idle->search_left_s * (double)idle->model_card_count * weight_of(chosen) / total_weight;
    return fmin(chosen->next == WORK_SEARCH_DEEPER ? fmax(share_s, worthwhile_search_s) : share_s, idle->search_left_s);
}
