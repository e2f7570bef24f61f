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
        gap += tuner_differences(place + 1, sample + 1, 1); /* That rules out most. */
        gap += gap < radius ? tuner_differences(place + 2, sample + 2, TUNER_PLACE_WIDTH(count) - 2) : 0;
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
        int32_t gap = tuner_differences(place, sample, 2);
        gap += gap < least ? tuner_differences(place + 2, sample + 2, TUNER_PLACE_WIDTH(count) - 2) : 0;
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

/* A distance beyond which every gap is greater than this one, whatever the weights and the rounding. */
static inline double tuner_distance_beyond(const int32_t *weights, size_t dimension_count, int32_t gap) {
    int32_t least_scale = TUNER_UNIT_SCALE;
    for (size_t i = 0; i < dimension_count; i++) {
        int32_t scale = weights[i * TUNER_WEIGHT_COUNT + TUNER_SCALE];
        least_scale = scale < least_scale ? scale : least_scale;
    }
    int32_t octaves = (gap * TUNER_UNIT_SCALE / least_scale + 32 * (int32_t)dimension_count) / TUNER_OCTAVE + 1;
    return octaves < 63 ? (double)(INT64_C(1) << octaves) : 1e308;
}

/* Another model's times, `gap` away, count for more than the own one's nearest winner if they are clearly nearer. */
static inline int tuner_may_borrow(tuner_search *search, const int32_t *weights, const int32_t *place, int32_t gap) {
    size_t count = search->table->dimension_count;
    gap += TUNER_OCTAVE / 8;
    search->distance = tuner_distance_beyond(weights, count, gap);
    search->only_looks = 1;
    int has_winner = search->own && tuner_try_model(search, search->own);
    search->only_looks = 0;
    if (!has_winner) {
        return 1;
    }
    int32_t own_place[TUNER_PLACE_WIDTH(16)] = {0};
    tuner_place(search->row, weights, count, own_place);
    search->row = NULL;
    return gap < tuner_gap(place, own_place, count);
}

/* Tries the choices by what they are expected to lose, if a neighbour has timed more than one. */
static inline int tuner_try_estimate(tuner_search *search, const tuner_model *model, int yields_to_own) {
    if (!model->samples.rows) {
        return 0;
    }
    int32_t place[TUNER_PLACE_WIDTH(16)] = {0};
    tuner_neighbours around;
    search->source = model;
    tuner_place(search->shape, model->samples.weights, search->table->dimension_count, place);
    tuner_gather(search, place, &around);

    size_t known = 0;
    while (known < around.count && around.losses[known][2] == TUNER_LAST) {
        known++;
    }
    if (known == around.count ||
        (yields_to_own && !tuner_may_borrow(search, model->samples.weights, place, around.gaps[known]))) {
        return 0;
    }

    tuner_expectations expected;
    search->source = model;
    tuner_expect(&around, &expected);
    while (expected.count > 0) {
        if (tuner_try_choice(search, place, tuner_take_best(&expected) & INT32_MAX)) {
            return 1;
        }
    }
    return 0;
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
        if (tuner_try_estimate(search, other, 1)) {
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
    if (own && tuner_try_estimate(search, own, 0)) {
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
        if (tuner_try_estimate(search, other, 0) || tuner_try_model(search, other)) {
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
