/* The lookup rule. tuner compiles this very text, and copies it into the headers it exports. C99, C++11 and CUDA. */
#ifndef TUNER_RULE_3
#define TUNER_RULE_3

#include "db/lookup/search.h"

static inline int tuner_shares_exact_dimensions(const tuner_search *search, const int64_t *row) {
    int shares = 1;
    for (size_t i = 0; search->table->exact_dimensions >> i != 0; i++) {
        shares &= !(search->table->exact_dimensions >> i & 1U) || row[i] == search->shape[i];
    }
    return shares;
}

/*
 * Offers `left` winners as neighbours, from `position` on in steps of 1 or -1. It stops where the first dimension
 * alone, by which they are sorted, is too far.
 */
static inline void tuner_offer(const tuner_search *search, const int32_t *place, ptrdiff_t position, ptrdiff_t step,
                               size_t left, tuner_neighbours *around) {
    const tuner_model *model = search->source;
    size_t count = search->table->dimension_count;
    int32_t radius = tuner_search_radius(around);
    for (; left > 0; left--, position += step) {
        const int32_t *sample = model->samples.rows + (size_t)position * TUNER_SAMPLE_WIDTH(count);
        int32_t gap = (sample[0] - place[0]) * (int32_t)step;
        if (gap >= radius) {
            return;
        }
        gap += tuner_differences(place + 1, sample + 1, count - 1);
        gap += gap < radius ? tuner_differences(place + count, sample + count, count) : 0;
        if (gap < radius &&
            tuner_shares_exact_dimensions(search, model->winners.cells + (size_t)position * (count + 1))) {
            tuner_add_neighbour(around, gap, model->samples.losses + sample[TUNER_PLACE_WIDTH(count)]);
            radius = tuner_search_radius(around);
        }
    }
}

/* The nearest few below come first, which shrinks the radius for the rest. */
static inline void tuner_gather(const tuner_search *search, const int32_t *place, tuner_neighbours *around) {
    tuner_rows winners = search->source->winners;
    size_t below = tuner_rank(winners, search->table->dimension_count + 1, 0, search->shape[0], 0);
    size_t few = below < TUNER_NEIGHBOURS ? below : TUNER_NEIGHBOURS;
    around->count = 0;
    tuner_offer(search, place, (ptrdiff_t)below - 1, -1, few, around);
    tuner_offer(search, place, (ptrdiff_t)below, 1, winners.count - below, around);
    tuner_offer(search, place, (ptrdiff_t)(below - few) - 1, -1, below - few, around);
}

/* Through the nearest of this choice's winners that vouches. */
static inline int tuner_try_choice(tuner_search *search, const int32_t *place, int64_t choice) {
    const tuner_model *model = search->source;
    size_t count = search->table->dimension_count;
    const int64_t *nearest = NULL;
    int32_t least = INT32_MAX;
    for (int32_t position = model->samples.first_winners[choice]; position >= 0;) {
        const int32_t *sample = model->samples.rows + (size_t)position * TUNER_SAMPLE_WIDTH(count);
        const int64_t *row = model->winners.cells + (size_t)position * (count + 1);
        int32_t gap = tuner_gap(place, sample, count);
        if (gap < least && tuner_shares_exact_dimensions(search, row) && tuner_vouches(search, row)) {
            nearest = row;
            least = gap;
        }
        position = sample[TUNER_PLACE_WIDTH(count) + 1];
    }

    double distance = 1.0;
    for (size_t i = 0; nearest && i < count; i++) {
        distance *= tuner_ratio(nearest[i], search->shape[i]);
    }
    return nearest && tuner_take(search, nearest, distance);
}

/* Tries the choices by what they are expected to lose, if a shape nearer than `limit` has timed more than one. */
static inline int tuner_try_estimate(tuner_search *search, const tuner_model *model, int32_t limit) {
    if (!model->samples.rows || limit <= 0) {
        return 0;
    }
    int32_t place[TUNER_PLACE_WIDTH(16)] = {0};
    tuner_neighbours around;
    search->source = model;
    tuner_place(search->shape, model->samples.weights, search->table->dimension_count, place);
    tuner_gather(search, place, &around);

    int is_known = 0;
    for (size_t i = 0; i < around.count; i++) {
        is_known |= around.gaps[i] < limit && around.losses[i][2] != TUNER_LAST;
    }
    tuner_expectations expected;
    expected.count = 0;
    if (is_known) {
        tuner_expect(&around, &expected);
    }
    while (expected.count > 0) {
        if (tuner_try_choice(search, place, tuner_take_best(&expected) & INT32_MAX)) {
            return 1;
        }
    }
    return 0;
}

/* Another model's times count for more than the own one's nearest winner, if they are this much nearer. */
static inline int32_t tuner_borrowing_limit(tuner_search *search, const tuner_model *other) {
    search->only_looks = 1;
    int has_winner = search->own && tuner_try_model(search, search->own);
    search->only_looks = 0;
    if (!has_winner) {
        return INT32_MAX;
    }
    int32_t places[2][TUNER_PLACE_WIDTH(16)] = {{0}};
    tuner_place(search->shape, other->samples.weights, search->table->dimension_count, places[0]);
    tuner_place(search->row, other->samples.weights, search->table->dimension_count, places[1]);
    search->row = NULL;
    return tuner_gap(places[0], places[1], search->table->dimension_count) - TUNER_OCTAVE / 8;
}

/* The order in which other models are tried: the nearest SM count first, then as they are listed. */
static inline int tuner_precedes(const tuner_search *search, const tuner_model *a, const tuner_model *b) {
    int64_t a_gap = (int64_t)a->gpu.sm_count - search->gpu.sm_count;
    int64_t b_gap = (int64_t)b->gpu.sm_count - search->gpu.sm_count;
    a_gap = a_gap < 0 ? -a_gap : a_gap;
    b_gap = b_gap < 0 ? -b_gap : b_gap;
    return a_gap < b_gap || (a_gap == b_gap && a < b);
}

static inline const tuner_model *tuner_next_similar(const tuner_search *search, const tuner_model *previous) {
    const tuner_model *next = NULL;
    for (size_t i = 0; search->gpu.compute_capability && i < search->table->model_count; i++) {
        const tuner_model *model = &search->table->models[i];
        if (model != search->own && model->gpu.compute_capability == search->gpu.compute_capability &&
            (!previous || tuner_precedes(search, previous, model)) && (!next || tuner_precedes(search, model, next))) {
            next = model;
        }
    }
    return next;
}

static inline int tuner_try_borrowing(tuner_search *search) {
    for (const tuner_model *other = tuner_next_similar(search, NULL); other;
         other = tuner_next_similar(search, other)) {
        if (other->samples.rows && tuner_try_estimate(search, other, tuner_borrowing_limit(search, other))) {
            return 1;
        }
    }
    return 0;
}

static inline int tuner_try_defaults(tuner_search *search) {
    const tuner_table *table = search->table;
    search->source = NULL;
    search->distance = 1.0;
    for (size_t i = 0; i < table->default_count; i++) {
        i = table->find_default(table->context, &search->gpu, search->shape, i);
        search->choice = tuner_default_row(table, i)[0];
        search->alignments = tuner_default_row(table, i) + 2;
        if (tuner_alignment_suits(search, search->alignments) && tuner_usable(search, search->choice, 0)) {
            return 1;
        }
    }
    return 0;
}

static inline tuner_match tuner_walk(tuner_search *search) {
    const tuner_model *own = search->own;
    search->row = NULL;
    if (own && tuner_try_exact(search, own)) {
        return TUNER_MATCH_EXACT;
    }
    if (own && tuner_try_estimate(search, own, INT32_MAX)) {
        return TUNER_MATCH_NEAREST_SHAPE;
    }
    if (tuner_try_borrowing(search)) {
        return TUNER_MATCH_SIMILAR_GPU;
    }
    if (own && tuner_try_model(search, own)) {
        return TUNER_MATCH_NEAREST_SHAPE;
    }
    for (const tuner_model *other = tuner_next_similar(search, NULL); other;
         other = tuner_next_similar(search, other)) {
        if (tuner_try_estimate(search, other, INT32_MAX) || tuner_try_model(search, other)) {
            return TUNER_MATCH_SIMILAR_GPU;
        }
    }

    return tuner_try_defaults(search) ? TUNER_MATCH_DEFAULT : TUNER_MATCH_NONE;
}

/* `gpu` may be NULL, for a card of which nothing is known, and so may `needs`. */
static inline tuner_match tuner_find(const tuner_table *table, const tuner_gpu *gpu, const int64_t *shape,
                                     const tuner_needs *needs, tuner_search *search) {
    tuner_search start = {table,
                          shape,
                          {NULL, 0, 0, 0},
                          NULL,
                          needs,
                          0,
                          0,
                          tuner_volume(table, shape),
                          {0, 0, 0, 0},
                          table->defaults[0],
                          NULL,
                          NULL,
                          1.0,
                          table->defaults + 2};
    *search = start;
    if (gpu) {
        search->gpu = *gpu;
    }
    if (!tuner_identify(search)) {
        return TUNER_MATCH_NONE;
    }

    tuner_match match = tuner_walk(search);
    search->minds_alignment = match != TUNER_MATCH_NONE && !tuner_pointers_suit(search, search->alignments);
    return search->minds_alignment ? tuner_walk(search) : match;
}

#endif
