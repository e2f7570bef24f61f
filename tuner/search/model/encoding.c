#include "tuner/search/model/encoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"

/* Which parameters an aspect applies to. Each kind also has the aspects of those before it. */
typedef enum {
    ANY_PARAMETER,
    NUMBERS,
    MIXED_INTEGERS
} parameter_kind;

/* One way in which two values of a parameter can differ. */
typedef struct {
    parameter_kind applies_to;
    float (*measure)(value value, size_t rank);
    bool scaled; /* To [0, 1]. Otherwise, any two measures are equally far apart. */
    double usual_weight;
} aspect;

static bool is_odd_size(value value) {
    uint64_t bits = (uint64_t)value.integer;
    return value.kind == VALUE_INT && (bits & (bits - 1)) != 0;
}

static float measure_rank(value value, size_t rank) {
    (void)value;
    return (float)rank;
}

static float measure_oddness(value value, size_t rank) {
    (void)rank;
    return is_odd_size(value);
}

static float measure_alignment(value value, size_t rank) {
    (void)rank;
    return value.integer ? (float)__builtin_ctzll((uint64_t)value.integer) : 0;
}

static const aspect aspects[] = {
    {ANY_PARAMETER, measure_rank, .scaled = false, .usual_weight = 0.07},
    {NUMBERS, measure_rank, .scaled = true, .usual_weight = 0.5},
    {MIXED_INTEGERS, measure_oddness, .scaled = true, .usual_weight = 0.15},
    {MIXED_INTEGERS, measure_alignment, .scaled = true, .usual_weight = 0.06},
};
_Static_assert(COUNT_OF(aspects) * FAMILY_MAX_PARAMETERS < GAUSSIAN_MAX_COORDINATES, "every aspect has a coordinate");

/* The one coordinate of a category must carry all that it does. */
static const double CATEGORY_WEIGHT = 0.2;

/* The weights suit this many parameters. Among more, each is likely to matter less. */
static const double USUAL_PARAMETER_COUNT = 6;

static parameter_kind classify(const parameter *parameter) {
    if (parameter->value_count <= 2 || !value_is_number(parameter->values[0])) {
        return ANY_PARAMETER;
    }

    size_t odd_count = 0;
    for (size_t i = 0; i < parameter->value_count; i++) {
        odd_count += is_odd_size(parameter->values[i]);
    }
    return odd_count > 0 ? MIXED_INTEGERS : NUMBERS;
}

static int compare_values(const void *a, const void *b) {
    return value_compare(*(const value *)a, *(const value *)b);
}

/* Fills in the coordinate of each value, and says whether they differ. */
static bool tabulate(const aspect *aspect, const parameter *parameter, const value *sorted, float *table) {
    float low = INFINITY;
    float high = -INFINITY;
    for (size_t i = 0; i < parameter->value_count; i++) {
        const value *found =
            bsearch(&parameter->values[i], sorted, parameter->value_count, sizeof *sorted, compare_values);
        table[i] = aspect->measure(parameter->values[i], (size_t)(found - sorted));
        low = fminf(low, table[i]);
        high = fmaxf(high, table[i]);
    }

    for (size_t i = 0; i < parameter->value_count && aspect->scaled && low < high; i++) {
        table[i] = (table[i] - low) / (high - low);
    }
    return low < high;
}

static bool add_parameter(encoding *encoding, const parameter *parameter, size_t index, arena *arena, error *err) {
    value *sorted = arena_new(arena, value, parameter->value_count, err);
    if (!sorted) {
        return false;
    }
    memcpy(sorted, parameter->values, parameter->value_count * sizeof *sorted);
    qsort(sorted, parameter->value_count, sizeof *sorted, compare_values);

    parameter_kind kind = classify(parameter);
    for (size_t i = 0; i < COUNT_OF(aspects) && aspects[i].applies_to <= kind; i++) {
        float *table = arena_new(arena, float, parameter->value_count, err);
        if (!table) {
            return false;
        }
        if (tabulate(&aspects[i], parameter, sorted, table)) {
            size_t c = encoding->count++;
            encoding->parameters[c] = index;
            encoding->tables[c] = table;
            encoding->usual_weights[c] = kind == ANY_PARAMETER ? CATEGORY_WEIGHT : aspects[i].usual_weight;
        }
    }
    return true;
}

bool encoding_build(const space *space, arena *arena, encoding *result, error *err) {
    *result = (encoding){0};
    double varying_count = 0;
    for (size_t i = 0; i < space_parameter_count(space); i++) {
        const parameter *parameter = space_parameter(space, i);
        varying_count += parameter->value_count > 1;
        if (!add_parameter(result, parameter, i, arena, err)) {
            return false;
        }
    }

    for (size_t c = 0; c < result->count; c++) {
        result->usual_weights[c] *= sqrt(USUAL_PARAMETER_COUNT / varying_count);
    }
    return true;
}

void encoding_apply(const encoding *encoding, const config *config, point *result) {
    for (size_t c = 0; c < encoding->count; c++) {
        result->coordinates[c] = encoding->tables[c][config->index[encoding->parameters[c]]];
    }
}

size_t count_odd_sizes(const space *space, const config *config) {
    size_t count = 0;
    for (size_t i = 0; i < space_parameter_count(space); i++) {
        count += is_odd_size(space_parameter(space, i)->values[config->index[i]]);
    }
    return count;
}
