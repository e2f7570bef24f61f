#include "tuner/nightly/dispatch.h"

#include <math.h>

#include "base/chars.h"

/* A shape with no current winner gets this many times the share of one that has. */
static const double pressing_weight = 4;

/* A deeper search of less than this is mostly its final round, so it is better to search fewer shapes. */
static const double worthwhile_search_s = 5;
static const double shortest_search_s = 0.5;

static const int64_t day_us = INT64_C(1000000) * 86400;

static bool is_open_to(const entry *entry, const vacancy *vacancy) {
    if (entry->busy || entry->need == NEED_NOTHING || !gpu_is_same_model(&entry->gpu, &vacancy->card->gpu)) {
        return false;
    }
    bool at_home = !entry->home[0] || string_equal(entry->home, vacancy->card->uuid);
    if (entry->need == NEED_TIMING) {
        return at_home;
    }
    if (entry->need == NEED_DEEPER_SEARCH) {
        return vacancy->search_left_s >= shortest_search_s &&
               (at_home || entry_verdict(entry, vacancy->threshold) != VERDICT_REGRESSED);
    }
    return vacancy->search_left_s > 0;
}

/*
 * What a short night left out comes first on the next. Ties keep the plan's order, which keeps a card on one family:
 * changing it costs a new context.
 */
static bool comes_before(const entry *a, const entry *b) {
    if (a->need != b->need) {
        return a->need < b->need;
    }
    if (a->need == NEED_ANSWER) {
        return a->misses > b->misses;
    }
    if (a->need == NEED_DEEPER_SEARCH) {
        return a->deeper_searches != b->deeper_searches ? a->deeper_searches < b->deeper_searches
                                                        : a->trials < b->trials;
    }
    return a->decided_at / day_us < b->decided_at / day_us;
}

entry *dispatch_choose(const agenda *agenda, const vacancy *vacancy) {
    entry *chosen = NULL;
    for (size_t i = 0; i < agenda->count; i++) {
        entry *candidate = &agenda->items[i];
        if (is_open_to(candidate, vacancy) && (!chosen || comes_before(candidate, chosen))) {
            chosen = candidate;
        }
    }
    return chosen;
}

static double weight_of(const entry *entry) {
    return entry->need < NEED_TIMING ? pressing_weight : 1;
}

/* A share of the time that is left, so what one search leaves unused goes to the rest. */
double dispatch_search_s(const agenda *agenda, const vacancy *vacancy, const entry *chosen) {
    if (chosen->need == NEED_TIMING) {
        return 0;
    }

    double total_weight = 0;
    for (size_t i = 0; i < agenda->count; i++) {
        const entry *other = &agenda->items[i];
        bool competes = other->need != NEED_NOTHING && other->deeper_searches <= chosen->deeper_searches &&
                        gpu_is_same_model(&other->gpu, &chosen->gpu);
        total_weight += competes ? weight_of(other) : 0;
    }
    double share_s = vacancy->search_left_s * (double)vacancy->model_card_count * weight_of(chosen) / total_weight;
    return fmin(chosen->need == NEED_DEEPER_SEARCH ? fmax(share_s, worthwhile_search_s) : share_s,
                vacancy->search_left_s);
}
