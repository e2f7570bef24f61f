/*
 * What each configuration is expected to lose at one shape, from what it lost at the tuned shapes around it. This is
 * the part of rule.h that knows only numbers. They are all integers, so that every compiler gives the same answer.
 */
#ifndef TUNER_ESTIMATE_1
#define TUNER_ESTIMATE_1

#include <stddef.h>
#include <stdint.h>

#define TUNER_OCTAVE 1024   /* The gap between an extent and twice as much. */
#define TUNER_NEIGHBOURS 6  /* How many shapes have a say. */
#define TUNER_MAX_LOSSES 24 /* Of one shape. */

/*
 * A loss is a time over the fastest at its shape, less 1, in thousandths. A shape's losses are pairs of a choice and
 * its loss, sorted, and then TUNER_LAST.
 */
#define TUNER_WORST_LOSS 3000
#define TUNER_UNTIMED_LOSS 200 /* The loss assumed of a choice that was not timed near here. */
#define TUNER_LAST INT32_MAX

/* Each dimension has a row of weights, which say how much it sets two shapes apart. */
enum {
    TUNER_SCALE,      /* Of its logarithm. */
    TUNER_MULTIPLE,   /* A power of two. */
    TUNER_RAGGED_GAP, /* Between an extent that is such a multiple and one that is not. */
    TUNER_WEIGHT_COUNT
};
#define TUNER_UNIT_SCALE 4

/* To the base 2, times TUNER_OCTAVE, within 1% of an octave. 0 counts as 1. */
static inline int32_t tuner_logarithm(int64_t extent) {
    uint64_t bits = extent > 0 ? (uint64_t)extent : 1;
    int32_t octaves = 63;
    for (int shift = 32; shift > 0; shift /= 2) {
        int by = shift * (bits >> (64 - shift) == 0);
        bits <<= by;
        octaves -= by;
    }
    int32_t fraction = (int32_t)(bits >> 53) - TUNER_OCTAVE;
    return octaves * TUNER_OCTAVE + fraction + fraction * (TUNER_OCTAVE - fraction) / (3 * TUNER_OCTAVE);
}

/* A shape's place says how large each dimension is, and then whether each is ragged. */
#define TUNER_PLACE_WIDTH(dimension_count) (2 * (size_t)(dimension_count))

static inline void tuner_place(const int64_t *shape, const int32_t *weights, size_t dimension_count, int32_t *place) {
    for (size_t i = 0; i < dimension_count; i++, weights += TUNER_WEIGHT_COUNT) {
        place[i] = tuner_logarithm(shape[i]) * weights[TUNER_SCALE] / TUNER_UNIT_SCALE;
        place[dimension_count + i] = ((shape[i] & (weights[TUNER_MULTIPLE] - 1)) != 0) * weights[TUNER_RAGGED_GAP];
    }
}

static inline int32_t tuner_differences(const int32_t *a, const int32_t *b, size_t count) {
    int32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t difference = a[i] - b[i];
        sum += difference < 0 ? -difference : difference;
    }
    return sum;
}

static inline int32_t tuner_gap(const int32_t *a, const int32_t *b, size_t dimension_count) {
    return tuner_differences(a, b, TUNER_PLACE_WIDTH(dimension_count));
}

/* The nearest shapes so far, in order. Start with a count of 0. */
typedef struct {
    size_t count;
    int32_t gaps[TUNER_NEIGHBOURS];
    const int32_t *losses[TUNER_NEIGHBOURS];
} tuner_neighbours;

/* The gap from which a shape is no neighbour. */
static inline int32_t tuner_search_radius(const tuner_neighbours *around) {
    return around->count < TUNER_NEIGHBOURS ? INT32_MAX : around->gaps[TUNER_NEIGHBOURS - 1];
}

/* Of a shape within the search radius. */
static inline void tuner_add_neighbour(tuner_neighbours *around, int32_t gap, const int32_t *losses) {
    size_t last = around->count < TUNER_NEIGHBOURS ? around->count++ : TUNER_NEIGHBOURS - 1;
    size_t at = last;
    around->gaps[last] = gap;
    around->losses[last] = losses;
    for (size_t i = last; i > 0; i--) { /* With no branch to mispredict. */
        size_t moves = around->gaps[i - 1] > gap;
        around->gaps[i] = around->gaps[i - moves];
        around->losses[i] = around->losses[i - moves];
        at -= moves;
    }
    around->gaps[at] = gap;
    around->losses[at] = losses;
}

/* Each item is an expected loss, in 16ths of its unit, times 2^32, plus the choice. So the least is the best. */
typedef struct {
    size_t count;
    int64_t items[TUNER_NEIGHBOURS * TUNER_MAX_LOSSES];
} tuner_expectations;

/* Weights fall with the square of the gap, and add up to about 2^12. Gives their sum. */
static inline uint32_t tuner_weigh(const tuner_neighbours *around, uint32_t *weights) {
    uint32_t total = 0;
    for (size_t i = 0; i < around->count; i++) {
        uint64_t nearest = (uint64_t)around->gaps[0] + TUNER_OCTAVE / 32;
        uint32_t ratio = (uint32_t)((nearest << 8) / ((uint64_t)around->gaps[i] + TUNER_OCTAVE / 32));
        weights[i] = ratio * ratio;
        total += weights[i];
    }
    uint32_t sum = 0;
    for (size_t i = 0; i < around->count; i++) {
        weights[i] = (weights[i] << 12) / total + 1;
        sum += weights[i];
    }
    return sum;
}

/*
 * For each choice that any neighbour has timed: the weighted mean of its losses, and more for the weight of those that
 * have not. So near a cliff, a choice that is good on both sides beats one that is best on the nearer side alone.
 */
static inline void tuner_expect(const tuner_neighbours *around, tuner_expectations *expected) {
    uint32_t weights[TUNER_NEIGHBOURS];
    uint32_t total = tuner_weigh(around, weights);
    uint32_t lost[TUNER_NEIGHBOURS * TUNER_MAX_LOSSES];
    uint32_t timed[TUNER_NEIGHBOURS * TUNER_MAX_LOSSES];
    unsigned char slots[256] = {0}; /* A hash table from a choice to 1 + its position. */
    size_t count = 0;

    for (size_t i = 0; i < around->count; i++) {
        for (const int32_t *pair = around->losses[i]; pair[0] != TUNER_LAST; pair += 2) {
            unsigned char slot = (unsigned char)pair[0];
            while (slots[slot] && expected->items[slots[slot] - 1] != pair[0]) {
                slot++;
            }
            if (!slots[slot]) {
                expected->items[count] = pair[0];
                lost[count] = timed[count] = 0;
                slots[slot] = (unsigned char)++count;
            }
            lost[slots[slot] - 1] += weights[i] * (uint32_t)pair[1];
            timed[slots[slot] - 1] += weights[i];
        }
    }

    for (size_t i = 0; i < count; i++) {
        uint32_t untimed = total - timed[i];
        uint32_t assumed = (((untimed * untimed) >> 12) * 16 * TUNER_UNTIMED_LOSS) >> 12;
        expected->items[i] |= (int64_t)(16 * lost[i] / timed[i] + assumed) << 32;
    }
    expected->count = count;
}

/* Takes the best that is left out of the list, which must not be empty. */
static inline int64_t tuner_take_best(tuner_expectations *expected) {
    size_t best = 0;
    for (size_t i = 1; i < expected->count; i++) {
        best = expected->items[i] < expected->items[best] ? i : best;
    }
    int64_t taken = expected->items[best];
    expected->items[best] = expected->items[--expected->count];
    return taken;
}

#endif
