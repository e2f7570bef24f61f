#include "tuner/range/choices/shape_choice.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "kernels/model/shape_range.h"

enum {
    RANDOM_CANDIDATES = 256,
    MOST_CORNERS = 64,
    PAIRS_OF_A_ROW = 4,
    MOST_WAVES = 16, /* Beyond these, the last wave is too small a part of the time to change a winner. */
    MOST_ROWS_ON_A_LINE = 160,
    MOST_ROWS = 500
};

/* The loss assumed wherever the rows agree, since something may hide between them. */
static const double hidden_loss = 0.01;

/* Where they agree, rows end up twice this many octaves apart. */
static const double finest_gap_on_a_line = 0.2;
static const double finest_gap = 0.5;

typedef struct {
    shape shape;
    double promise;
} candidate;

typedef ARRAY(candidate) candidate_list;

int shape_chooser_width(const shape_chooser *chooser) {
    int width = 0;
    for (size_t i = 0; i < chooser->family->dimension_count; i++) {
        width += shape_range_spans(&chooser->range, i);
    }
    return width;
}

/* Half of the time a multiple of a power of two, which moves it by an eighth at most. */
static int64_t maybe_round(int64_t value, rng *rng) {
    int most_bits = value < 8 ? 0 : ilogb((double)value) - 2;
    if (most_bits == 0 || value > INT64_MAX / 2 || rng_below(rng, 2) == 0) {
        return value;
    }
    int64_t multiple = (int64_t)1 << (1 + rng_below(rng, (uint64_t)most_bits));
    return (value + multiple / 2) / multiple * multiple;
}

bool shape_chooser_draw(shape_chooser *chooser, shape *result) {
    const shape_range *range = &chooser->range;
    *result = range->low;
    for (size_t i = 0; i < chooser->family->dimension_count; i++) {
        if (shape_range_spans(range, i)) {
            int64_t value = shape_range_value(range, i, rng_uniform(&chooser->rng));
            result->values[i] = shape_range_clamp(range, i, maybe_round(value, &chooser->rng));
        }
    }
    return shape_range_complete(chooser->family, range, result);
}

bool shape_chooser_corner(const shape_chooser *chooser, unsigned which, shape *result) {
    *result = chooser->range.low;
    for (size_t i = 0; i < chooser->family->dimension_count; i++) {
        if (shape_range_spans(&chooser->range, i)) {
            result->values[i] = which & 1U ? chooser->range.high.values[i] : result->values[i];
            which >>= 1;
        }
    }
    return shape_range_complete(chooser->family, &chooser->range, result);
}

/* A dimension that counts blocks has a cliff after each whole wave of them, so this goes to either side of one. */
static bool move_to_a_wave(shape_chooser *chooser, shape *shape) {
    int64_t wave = chooser->sm_count;
    for (size_t i = 0; i < chooser->family->dimension_count; i++) {
        int64_t value = shape->values[i];
        bool is_near_one = value > wave / 2 && value < MOST_WAVES * wave;
        if (shape_range_spans(&chooser->range, i) && is_near_one && rng_below(&chooser->rng, 2) == 0) {
            int64_t edge = (value + wave / 2) / wave * wave + (int64_t)rng_below(&chooser->rng, 2);
            shape->values[i] = shape_range_clamp(&chooser->range, i, edge);
        }
    }
    return shape_range_complete(chooser->family, &chooser->range, shape);
}

static bool halfway(shape_chooser *chooser, const shape *a, const shape *b, shape *result) {
    *result = *a;
    for (size_t i = 0; i < chooser->family->dimension_count; i++) {
        if (shape_range_spans(&chooser->range, i)) {
            double middle = sqrt(fmax((double)a->values[i], 0.5) * fmax((double)b->values[i], 0.5));
            int64_t value = llround(fmin(middle, 0x1p62));
            result->values[i] = shape_range_clamp(&chooser->range, i, maybe_round(value, &chooser->rng));
        }
    }
    return shape_range_complete(chooser->family, &chooser->range, result);
}

static double octaves_between(const time_table *table, const int32_t *a, const int32_t *b) {
    return (double)tuner_gap(a, b, table->dimension_count) / TUNER_OCTAVE;
}

/* The loss that the lookup expects here, times how far that holds before a row knows better. */
static double promise_of(const time_table *table, const shape *shape) {
    int32_t place[MAX_PLACE_WIDTH];
    time_table_place(table, shape, place);
    double gap = 64;
    for (size_t i = 0; i < table->rows.count; i++) {
        gap = fmin(gap, octaves_between(table, place, table->rows.items[i].place));
    }

    tuner_expectations expected;
    time_table_expect(table, place, &expected);
    return gap * (hidden_loss + (expected.count > 0 ? expected_loss(tuner_take_best(&expected)) : 0));
}

static bool offer(const time_table *table, const shape *shape, candidate_list *candidates, error *err) {
    return array_push(candidates, ((candidate){*shape, promise_of(table, shape)}), err);
}

static bool offer_between_leaders(shape_chooser *chooser, const time_table *table, const table_row *row,
                                  candidate_list *candidates, error *err) {
    size_t nearest[PAIRS_OF_A_ROW];
    size_t count = row->leader == NO_COLUMN ? 0 : time_table_nearest(table, row->place, nearest, PAIRS_OF_A_ROW);
    for (size_t i = 0; i < count; i++) {
        const table_row *other = &table->rows.items[nearest[i]];
        shape between;
        bool differs = !(time_table_get(row, other->leader) < (1 + 2 * hidden_loss) * time_table_get(row, row->leader));
        TRY(!differs || !halfway(chooser, &row->shape, &other->shape, &between) ||
            offer(table, &between, candidates, err));
    }
    return true;
}

static bool list_candidates(shape_chooser *chooser, const time_table *table, candidate_list *candidates, error *err) {
    shape next;
    if (table->rows.count == 0 && halfway(chooser, &chooser->range.low, &chooser->range.high, &next)) {
        TRY(array_push(candidates, ((candidate){next, 1e9}), err)); /* All that follows is judged from there. */
    }
    for (unsigned i = 0; i < MIN(1U << shape_chooser_width(chooser), MOST_CORNERS); i++) {
        TRY(!shape_chooser_corner(chooser, i, &next) || offer(table, &next, candidates, err));
    }
    for (size_t i = 0; i < RANDOM_CANDIDATES; i++) {
        bool is_drawn = shape_chooser_draw(chooser, &next) && (i % 4 != 0 || move_to_a_wave(chooser, &next));
        TRY(!is_drawn || offer(table, &next, candidates, err));
    }
    for (size_t i = 0; i < table->rows.count; i++) {
        TRY(offer_between_leaders(chooser, table, &table->rows.items[i], candidates, err));
    }
    return true;
}

static int compare_promises(const void *first, const void *second) {
    double a = ((const candidate *)first)->promise;
    double b = ((const candidate *)second)->promise;
    return (a < b) - (a > b);
}

/* An appraisal is slow and can only lower a promise, so the candidates get one in order, while they can still win. */
static bool take_best(const shape_chooser *chooser, const time_table *table, const candidate_list *candidates,
                      shape *result) {
    double least = hidden_loss * (shape_chooser_width(chooser) == 1 ? finest_gap_on_a_line : finest_gap);
    double best = 0;
    for (size_t i = 0; i < candidates->count && candidates->items[i].promise > fmax(best, least); i++) {
        shape moved = candidates->items[i].shape;
        double cost = chooser->legalize_and_cost(chooser->context, &moved);
        double promise = isinf(cost) ? 0 : promise_of(table, &moved);
        if (promise > least && promise / cost > best) {
            best = promise / cost;
            *result = moved;
        }
    }
    return best > 0;
}

bool shape_chooser_next(shape_chooser *chooser, const time_table *table, shape *result, bool *found, error *err) {
    *found = false;
    if (table->rows.count >= (shape_chooser_width(chooser) == 1 ? MOST_ROWS_ON_A_LINE : MOST_ROWS)) {
        return true;
    }
    candidate_list candidates = {0};
    bool ok = list_candidates(chooser, table, &candidates, err);
    if (ok && candidates.count > 0) {
        qsort(candidates.items, candidates.count, sizeof(candidate), compare_promises);
        *found = take_best(chooser, table, &candidates, result);
    }
    free(candidates.items);
    return ok;
}

bool shape_chooser_next_search(const shape_chooser *chooser, const time_table *table, size_t *row) {
    double best = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        const table_row *own = &table->rows.items[i];
        if (own->is_searched || own->is_unfit || own->times_us.count == 0) {
            continue;
        }
        double need = 64;
        for (size_t j = 0; j < table->rows.count; j++) {
            const table_row *other = &table->rows.items[j];
            need = other->is_searched ? fmin(need, octaves_between(table, own->place, other->place) + 1e-3) : need;
        }
        need *= own->leader == NO_COLUMN ? 16 : 1;

        shape same = own->shape;
        double worth = need > best ? need / sqrt(chooser->legalize_and_cost(chooser->context, &same)) : 0;
        *row = worth > best ? i : *row;
        best = fmax(best, worth);
    }
    return best > 0;
}
