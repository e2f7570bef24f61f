#include "db/lookup/metric.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/chars.h"

/* The work grows with the product of these, and is done whenever results are loaded. */
enum {
    MOST_NEIGHBOURS = 512,
    MOST_PREDICTED = 192
};

enum {
    FEWEST_SHAPES = 16,
    LARGEST_MULTIPLE = 128,
    FAR = 64 * TUNER_OCTAVE
};

typedef struct {
    size_t dimension_count;
    unsigned exact;
    size_t count;
    timed_shape shapes[MOST_NEIGHBOURS];
    int32_t places[MOST_NEIGHBOURS * TUNER_PLACE_WIDTH(16)];
    int32_t *weights;
    int64_t loss; /* With those weights. */
} fitting;

void metric_assume(size_t dimension_count, int32_t *weights) {
    for (size_t i = 0; i < dimension_count; i++, weights += TUNER_WEIGHT_COUNT) {
        weights[TUNER_SCALE] = TUNER_UNIT_SCALE;
        weights[TUNER_MULTIPLE] = 4; /* Of a vector load. */
        weights[TUNER_RAGGED_GAP] = TUNER_OCTAVE / 16;
    }
}

static void place_all(fitting *fitting) {
    for (size_t i = 0; i < fitting->count; i++) {
        const int64_t *shape = fitting->shapes[i].shape;
        int32_t *place = fitting->places + i * TUNER_PLACE_WIDTH(fitting->dimension_count);
        tuner_place(shape, fitting->weights, fitting->dimension_count, place);
        for (size_t j = 0; j < fitting->dimension_count; j++) {
            place[j] = fitting->exact >> j & 1U ? (int32_t)(shape[j] % 251) * FAR : place[j];
        }
    }
}

/* Of the best expected choice that was timed there. Any other is most likely illegal there. */
static int32_t loss_if_left_out(const fitting *fitting, size_t left_out) {
    size_t width = TUNER_PLACE_WIDTH(fitting->dimension_count);
    tuner_neighbours around = {0};
    for (size_t i = 0; i < fitting->count; i++) {
        int32_t gap =
            tuner_gap(fitting->places + left_out * width, fitting->places + i * width, fitting->dimension_count);
        if (gap < tuner_search_radius(&around) && i != left_out) {
            tuner_add_neighbour(&around, gap, fitting->shapes[i].losses);
        }
    }

    tuner_expectations expected;
    tuner_expect(&around, &expected);
    while (expected.count > 0) {
        int32_t choice = (int32_t)(tuner_take_best(&expected) & INT32_MAX);
        for (const int32_t *pair = fitting->shapes[left_out].losses; *pair <= choice; pair += 2) {
            if (*pair == choice) {
                return MIN(pair[1], 5 * TUNER_UNTIMED_LOSS);
            }
        }
    }
    return TUNER_UNTIMED_LOSS;
}

static int64_t total_loss(fitting *fitting) {
    size_t predicted = MIN(fitting->count, MOST_PREDICTED);
    int64_t total = 0;
    place_all(fitting);
    for (size_t i = 0; i < predicted; i++) {
        total += loss_if_left_out(fitting, i * fitting->count / predicted);
    }
    return total;
}

/* Of so many tries, one gains a little by chance. So it must gain a twentieth, and a thousandth at each shape. */
static void try_weights(fitting *fitting, size_t dimension, int32_t scale, int32_t multiple, int32_t ragged_gap,
                        int64_t to_beat) {
    int32_t *own = fitting->weights + dimension * TUNER_WEIGHT_COUNT;
    int32_t before[TUNER_WEIGHT_COUNT];
    memcpy(before, own, sizeof before);
    own[TUNER_SCALE] = scale;
    own[TUNER_MULTIPLE] = multiple;
    own[TUNER_RAGGED_GAP] = ragged_gap;

    int64_t loss = total_loss(fitting);
    if (loss < fitting->loss && loss < to_beat - to_beat / 20 - (int64_t)MIN(fitting->count, MOST_PREDICTED)) {
        fitting->loss = loss;
    } else {
        memcpy(own, before, sizeof before);
    }
}

/*
 * Over several dimensions, shapes are sparse. The nearest that is also a multiple may then be too far to be the better
 * guide, so a smaller gap is tried too.
 */
static void fit_multiple(fitting *fitting, size_t dimension, bool is_sparse) {
    int64_t to_beat = fitting->loss;
    for (int32_t multiple = 2; multiple <= LARGEST_MULTIPLE; multiple *= 2) {
        try_weights(fitting, dimension, TUNER_UNIT_SCALE, multiple, 4 * TUNER_OCTAVE, to_beat);
        if (is_sparse) {
            try_weights(fitting, dimension, TUNER_UNIT_SCALE, multiple, TUNER_OCTAVE, to_beat);
        }
    }
}

static void fit_scale(fitting *fitting, size_t dimension) {
    static const int32_t scales[] = {TUNER_UNIT_SCALE / 4, TUNER_UNIT_SCALE / 2, 2 * TUNER_UNIT_SCALE};
    const int32_t *own = fitting->weights + dimension * TUNER_WEIGHT_COUNT;
    int64_t to_beat = fitting->loss;
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        try_weights(fitting, dimension, scales[i], own[TUNER_MULTIPLE], own[TUNER_RAGGED_GAP], to_beat);
    }
}

/* A dimension that is the same everywhere has nothing to fit. */
static bool varies(const fitting *fitting, size_t dimension) {
    bool differs = false;
    for (size_t i = 0; i < fitting->count; i++) {
        differs |= fitting->shapes[i].shape[dimension] != fitting->shapes[0].shape[dimension];
    }
    return differs && !(fitting->exact >> dimension & 1U);
}

/* One that always equals an earlier one needs no scale, but lends that a second multiple, such as a tile's. */
static bool has_own_scale(const fitting *fitting, size_t dimension) {
    unsigned differs_from = 0;
    for (size_t i = 0; i < fitting->count; i++) {
        const int64_t *shape = fitting->shapes[i].shape;
        for (size_t j = 0; j < dimension; j++) {
            differs_from |= (unsigned)(shape[j] != shape[dimension]) << j;
        }
    }
    return varies(fitting, dimension) && differs_from == (1U << dimension) - 1;
}

bool metric_fit(const timed_shape *shapes, size_t count, size_t dimension_count, unsigned exact, int32_t *weights,
                error *err) {
    metric_assume(dimension_count, weights);
    if (count < FEWEST_SHAPES) {
        return true;
    }
    fitting *fit = malloc(sizeof *fit);
    TRY(fit || error_out_of_memory(err));
    fit->dimension_count = dimension_count;
    fit->exact = exact;
    fit->count = MIN(count, MOST_NEIGHBOURS);
    fit->weights = weights;
    for (size_t i = 0; i < fit->count; i++) {
        fit->shapes[i] = shapes[i * count / fit->count];
    }
    fit->loss = total_loss(fit);

    size_t scale_count = 0;
    for (size_t i = 0; i < dimension_count; i++) {
        scale_count += has_own_scale(fit, i);
    }
    for (size_t i = 0; i < dimension_count; i++) {
        if (varies(fit, i)) {
            fit_multiple(fit, i, scale_count != 1);
        }
    }
    for (size_t i = 0; scale_count > 1 && i < dimension_count; i++) {
        if (has_own_scale(fit, i)) {
            fit_scale(fit, i);
        }
    }
    free(fit);
    return true;
}
