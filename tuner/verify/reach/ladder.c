#include "tuner/verify/reach/ladder.h"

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

static size_t dimension_count(const ladder *ladder) {
    return ladder->runner->problem.family->dimension_count;
}

ladder ladder_for(const check_runner *runner) {
    ladder result = {.runner = runner};
    for (size_t i = 0; i < dimension_count(&result); i++) {
        const dimension *dimension = &runner->problem.family->dimensions[i];
        result.free |= !dimension->exact && dimension->min < dimension->max ? DIMENSION_BIT(i) : 0;
        result.steps[i] = 1;
    }
    return result;
}

int ladder_width(const ladder *ladder) {
    return __builtin_popcount(ladder->free);
}

/*
 * Moves each dimension to the first legal value from its target on, if that is under its ceiling. Where none can move
 * alone, as under "m == n", all move to their targets at once.
 */
static shape settle_all(const ladder *ladder, const shape *from, const shape *targets, const shape *ceilings) {
    shape result = *from;
    shape together = *from;
    for (size_t i = 0; i < dimension_count(ladder); i++) {
        const dimension *limits = &ladder->runner->problem.family->dimensions[i];
        shape moved = result;
        if (targets->values[i] == from->values[i]) {
            continue;
        }
        together.values[i] = MIN(MAX(targets->values[i], limits->min), limits->max);
        if (other_shape_settle(ladder->runner, &moved, i, targets->values[i], ladder->steps[i]) &&
            moved.values[i] < ceilings->values[i]) {
            result = moved;
        }
    }
    shape_size size;
    return shape_equal(&result, from) && other_shape_measure(ladder->runner, &together, &size) ? together : result;
}

static shape beside_on(const ladder *ladder, const shape *from, unsigned dimensions, int side) {
    shape targets = *from;
    shape ceilings = *from;
    for (size_t i = 0; i < dimension_count(ladder); i++) {
        int64_t units = from->values[i] / ladder->steps[i];
        if ((dimensions & DIMENSION_BIT(i)) && units < largest_extent && units + side > 0) {
            int64_t distance = units < FEW || units % 2 == 0 ? 1 : 2;
            targets.values[i] = (units + side * distance) * ladder->steps[i];
            ceilings.values[i] = side > 0 ? 2 * from->values[i] + 2 : from->values[i];
        }
    }
    return settle_all(ladder, from, &targets, &ceilings);
}

shape ladder_beside(const ladder *ladder, const shape *from, unsigned dimensions, int side) {
    shape result = beside_on(ladder, from, dimensions, side);
    shape_size size;
    bool will_do = !shape_equal(&result, from) && other_shape_measure(ladder->runner, &result, &size);
    return will_do ? result : beside_on(ladder, from, dimensions, -side);
}

shape ladder_round(const ladder *ladder, const shape *from) {
    shape targets = *from;
    for (size_t i = 0; i < dimension_count(ladder); i++) {
        if ((ladder->free & DIMENSION_BIT(i)) && from->values[i] > FEW) {
            targets.values[i] = (int64_t)1 << ilogb((double)from->values[i] / 2);
        }
    }
    return settle_all(ladder, from, &targets, from);
}

/* A nearly full tile; whole vectors of 4, 2 and 16 elements, but no whole tile; a tile with one element. */
static int64_t with_remainder(int64_t units, unsigned rung) {
    static const struct {
        int64_t modulus;
        int64_t remainder;
    } kinds[] = {{64, 63}, {8, 4}, {4, 2}, {32, 16}, {32, 1}};
    int64_t modulus = kinds[rung % COUNT_OF(kinds)].modulus;
    return units < modulus ? units | 1 : units - units % modulus + kinds[rung % COUNT_OF(kinds)].remainder;
}

static shape divided(const ladder *ladder, const shape *from, int64_t divisor, unsigned rung) {
    shape targets = *from;
    for (size_t i = 0; i < dimension_count(ladder); i++) {
        if ((ladder->free & DIMENSION_BIT(i)) && from->values[i] > 1) {
            targets.values[i] = with_remainder(from->values[i] / ladder->steps[i] / divisor, rung) * ladder->steps[i];
        }
    }
    return settle_all(ladder, from, &targets, from);
}

bool ladder_descend(const ladder *ladder, unsigned rung, shape *current) {
    const family *family = ladder->runner->problem.family;
    shape smaller = divided(ladder, current, ladder_width(ladder) > 1 ? 4 : 8, rung);
    bool shrank = shape_volume(family, &smaller) < shape_volume(family, current);
    *current = shrank ? smaller : *current;
    return shrank;
}

static double growth_between(const shape_size *before, const shape_size *after) {
    return fmax(after->volume / before->volume,
                fmax(after->bytes / fmax(before->bytes, 1), after->flops / fmax(before->flops, 1)));
}

static shape scaled(const ladder *ladder, const shape *from, unsigned dimensions, int64_t factor) {
    shape targets = *from;
    shape ceilings = *from;
    for (size_t i = 0; i < dimension_count(ladder); i++) {
        int64_t value = from->values[i];
        if ((dimensions & DIMENSION_BIT(i)) && value < largest_extent) {
            targets.values[i] = MIN(MAX(value, 1) * factor + (value < FEW ? 0 : ladder->steps[i]),
                                    ladder->runner->problem.family->dimensions[i].max);
            ceilings.values[i] = INT64_MAX;
        }
    }
    return settle_all(ladder, from, &targets, &ceilings);
}

/* Takes the larger shape if it is within the limits. */
static bool take(const ladder *ladder, const ladder_limits *limits, const shape_size *before, shape larger,
                 shape *result, shape_size *size) {
    shape_size after;
    bool fits = !shape_equal(&larger, result) && other_shape_measure(ladder->runner, &larger, &after) &&
                growth_between(before, &after) <= fmin(limits->growth, most_growth) && after.bytes <= limits->bytes &&
                after.volume <= limits->volume && after.elements <= fmax(most_elements, 2.5 * before->elements);
    if (fits) {
        *result = larger;
        *size = after;
    }
    return fits;
}

/* All the dimensions by one factor if they can, and else as many of them as can double. */
double ladder_ascend(const ladder *ladder, const ladder_limits *limits, shape *shape, shape_size *size) {
    shape_size before;
    other_shape_measure(ladder->runner, shape, &before);

    bool all_grew = false;
    for (int64_t factor = 16; !all_grew && factor > 1; factor /= 2) {
        all_grew = take(ladder, limits, &before, scaled(ladder, shape, limits->dimensions, factor), shape, size);
    }
    bool grew = all_grew;
    for (size_t i = 0; !all_grew && i < dimension_count(ladder); i++) {
        grew |=
            take(ladder, limits, &before, scaled(ladder, shape, limits->dimensions & DIMENSION_BIT(i), 2), shape, size);
    }
    return grew ? growth_between(&before, size) : 0;
}
