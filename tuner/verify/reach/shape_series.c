#include "tuner/verify/reach/shape_series.h"

#include <math.h>
#include <sys/param.h>

#include "base/chars.h"
#include "kernels/model/shape.h"

enum {
    FEW = 16 /* Below this, the next number is ragged enough. */
};

static const double most_growth = 20;
static const double most_elements = 0x1.8p31; /* Past 2^31, and no more memory than that takes. */
static const int64_t largest_extent = (int64_t)1 << 40;

static size_t dimension_count(const shape_series *series) {
    return series->runner->problem.family->dimension_count;
}

shape_series series_for(const check_runner *runner) {
    shape_series result = {.runner = runner};
    for (size_t i = 0; i < dimension_count(&result); i++) {
        const dimension *dimension = &runner->problem.family->dimensions[i];
        result.free |= !dimension->exact && dimension->min < dimension->max ? DIMENSION_BIT(i) : 0;
        result.steps[i] = 1;
    }
    return result;
}

int series_width(const shape_series *series) {
    return __builtin_popcount(series->free);
}

/*
 * Moves each dimension to the first legal value from its target on, if that is under its ceiling. Those that cannot
 * move alone, as under "m == n", move to their targets at once.
 */
static shape settle_all(const shape_series *series, const shape *from, const shape *targets, const shape *ceilings) {
    shape result = *from;
    shape together = *from;
    for (size_t i = 0; i < dimension_count(series); i++) {
        const dimension *limits = &series->runner->problem.family->dimensions[i];
        shape moved = result;
        if (targets->values[i] == from->values[i]) {
            continue;
        }
        together.values[i] = MIN(MAX(targets->values[i], limits->min), limits->max);
        if (other_shape_settle(series->runner, &moved, i, targets->values[i], series->steps[i]) &&
            moved.values[i] < ceilings->values[i]) {
            result = moved;
        }
    }

    shape completed = result;
    for (size_t i = 0; i < dimension_count(series); i++) {
        completed.values[i] = result.values[i] == from->values[i] ? together.values[i] : result.values[i];
    }
    shape_size size;
    return !shape_equal(&completed, &result) && other_shape_measure(series->runner, &completed, &size) ? completed
                                                                                                       : result;
}

static shape beside_on(const shape_series *series, const shape *from, unsigned dimensions, int side) {
    shape targets = *from;
    shape ceilings = *from;
    for (size_t i = 0; i < dimension_count(series); i++) {
        int64_t units = from->values[i] / series->steps[i];
        if ((dimensions & DIMENSION_BIT(i)) && units < largest_extent && units + side > 0) {
            int64_t distance = units < FEW || units % 2 == 0 ? 1 : 2;
            targets.values[i] = (units + side * distance) * series->steps[i];
            ceilings.values[i] = side > 0 ? 2 * from->values[i] + 2 : from->values[i];
        }
    }
    return settle_all(series, from, &targets, &ceilings);
}

shape series_beside(const shape_series *series, const shape *from, unsigned dimensions, int side) {
    shape result = beside_on(series, from, dimensions, side);
    shape_size size;
    bool will_do = !shape_equal(&result, from) && other_shape_measure(series->runner, &result, &size);
    return will_do ? result : beside_on(series, from, dimensions, -side);
}

shape series_round(const shape_series *series, const shape *from) {
    shape targets = *from;
    for (size_t i = 0; i < dimension_count(series); i++) {
        if ((series->free & DIMENSION_BIT(i)) && from->values[i] > FEW) {
            targets.values[i] = (int64_t)1 << ilogb((double)from->values[i] / 2);
        }
    }
    return settle_all(series, from, &targets, from);
}

/* A nearly full tile; whole vectors of 4, 2 and 16 elements, but no whole tile; a tile with one element. */
static int64_t with_remainder(int64_t units, unsigned level) {
    static const struct {
        int64_t modulus;
        int64_t remainder;
    } kinds[] = {{64, 63}, {8, 4}, {4, 2}, {32, 16}, {32, 1}};
    int64_t modulus = kinds[level % COUNT_OF(kinds)].modulus;
    return units < modulus ? units | 1 : units - units % modulus + kinds[level % COUNT_OF(kinds)].remainder;
}

static shape divided(const shape_series *series, const shape *from, int64_t divisor, unsigned level) {
    shape targets = *from;
    for (size_t i = 0; i < dimension_count(series); i++) {
        if ((series->free & DIMENSION_BIT(i)) && from->values[i] > 1) {
            targets.values[i] = with_remainder(from->values[i] / series->steps[i] / divisor, level) * series->steps[i];
        }
    }
    return settle_all(series, from, &targets, from);
}

bool series_descend(const shape_series *series, unsigned level, shape *current) {
    const family *family = series->runner->problem.family;
    shape smaller = divided(series, current, series_width(series) > 1 ? 4 : 8, level);
    bool shrank = shape_volume(family, &smaller) < shape_volume(family, current);
    *current = shrank ? smaller : *current;
    return shrank;
}

static double growth_between(const shape_size *before, const shape_size *after) {
    return fmax(after->volume / before->volume,
                fmax(after->bytes / fmax(before->bytes, 1), after->flops / fmax(before->flops, 1)));
}

static shape scaled(const shape_series *series, const shape *from, unsigned dimensions, int64_t factor) {
    shape targets = *from;
    shape ceilings = *from;
    for (size_t i = 0; i < dimension_count(series); i++) {
        int64_t value = from->values[i];
        if ((dimensions & DIMENSION_BIT(i)) && value < largest_extent) {
            targets.values[i] = MIN(MAX(value, 1) * factor + (value < FEW ? 0 : series->steps[i]),
                                    series->runner->problem.family->dimensions[i].max);
            ceilings.values[i] = INT64_MAX;
        }
    }
    return settle_all(series, from, &targets, &ceilings);
}

/* Takes the larger shape if it is within the limits. */
static bool take(const shape_series *series, const series_limits *limits, const shape_size *before, shape larger,
                 shape *result, shape_size *size) {
    shape_size after;
    bool fits = !shape_equal(&larger, result) && other_shape_measure(series->runner, &larger, &after) &&
                growth_between(before, &after) <= fmin(limits->growth, most_growth) && after.bytes <= limits->bytes &&
                after.volume <= limits->volume && after.elements <= fmax(most_elements, 2.5 * before->elements);
    if (fits) {
        *result = larger;
        *size = after;
    }
    return fits;
}

/* All the dimensions by one factor if they can, and else as many of them as can double. */
double series_ascend(const shape_series *series, const series_limits *limits, shape *shape, shape_size *size) {
    shape_size before;
    other_shape_measure(series->runner, shape, &before);

    bool all_grew = false;
    for (int64_t factor = 16; !all_grew && factor > 1; factor /= 2) {
        all_grew = take(series, limits, &before, scaled(series, shape, limits->dimensions, factor), shape, size);
    }
    bool grew = all_grew;
    for (size_t i = 0; !all_grew && i < dimension_count(series); i++) {
        grew |=
            take(series, limits, &before, scaled(series, shape, limits->dimensions & DIMENSION_BIT(i), 2), shape, size);
    }
    return grew ? growth_between(&before, size) : 0;
}
