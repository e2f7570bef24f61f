/* A family's results, as the rule reads them. Like rule.h, it is copied into exported headers. */
#ifndef TUNER_TABLE_1
#define TUNER_TABLE_1

#include "db/lookup/estimate.h"

/* Only the name is required; a zero is filled in from the stored model of that name. */
typedef struct {
    const char *name;       /* The whole name, as the driver gives it. */
    int compute_capability; /* 90 for 9.0. */
    int sm_count;
    int shared_memory_limit; /* Bytes per block. */
} tuner_gpu;

typedef enum {
    TUNER_MATCH_NONE,
    TUNER_MATCH_EXACT,
    TUNER_MATCH_NEAREST_SHAPE,
    TUNER_MATCH_SIMILAR_GPU,
    TUNER_MATCH_DEFAULT
} tuner_match;

/* Sorted rows, each a shape's dimensions and then the number of a configuration. */
typedef struct {
    const int64_t *cells;
    size_t count;
} tuner_rows;

/*
 * A winner's evidence is a row of: the least and then the most of each dimension, and the most volume, at which it may
 * answer; whether its alignments were tested; and the bytes to which each buffer must be aligned.
 */
#define TUNER_EVIDENCE_WIDTH(dimension_count, buffer_count) (2 * (dimension_count) + 2 + (buffer_count))

/*
 * A winner's sample is a row of: its place; where its losses start; and the position of the next
 * winner with the same choice, or -1.
 */
#define TUNER_SAMPLE_WIDTH(dimension_count) (TUNER_PLACE_WIDTH(dimension_count) + 2)

/* All NULL for a model on which no range was tuned. */
typedef struct {
    const int32_t *weights;
    const int32_t *rows; /* One for each winner. */
    const int32_t *losses;
    const int32_t *first_winners; /* By choice: the position of its first winner, or -1. */
} tuner_samples;

typedef struct {
    tuner_gpu gpu;
    tuner_rows winners;
    tuner_rows failures;
    tuner_rows passes;       /* Where a suspect configuration has passed since it failed there. */
    const int64_t *evidence; /* A row for each winner. */
    tuner_samples samples;
} tuner_model;

typedef int tuner_check(const void *context, const tuner_gpu *gpu, const int64_t *shape, int64_t choice);

/* The position, from `first` on, of the next default that is meant for this question. The last always is. */
typedef size_t tuner_default_finder(const void *context, const tuner_gpu *gpu, const int64_t *shape, size_t first);

/* All that is known about one family. */
typedef struct {
    size_t dimension_count;    /* At most 16. */
    unsigned exact_dimensions; /* A bit for each one that a fallback never bridges. */
    size_t buffer_count;
    const tuner_model *models;
    size_t model_count;
    const tuner_gpu *typical; /* For cards that are not stored, by compute capability; the last is for any other. */
    size_t typical_count;
    const int64_t *defaults; /* Rows of a choice, and the end of a row of evidence, from whether they were tested. */
    size_t default_count;
    tuner_default_finder *find_default;
    const unsigned char *suspect; /* By choice: it was wrong or crashed somewhere. */
    tuner_check *allows;          /* The constraints hold. */
    tuner_check *launches;        /* The GPU can start every launch. */
    const void *context;
} tuner_table;

/* How many of the rows hold less than `value` in `column`; with `or_equal`, no more than `value`. */
static inline size_t tuner_rank(tuner_rows rows, size_t width, size_t column, int64_t value, int or_equal) {
    size_t low = 0;
    for (size_t left = rows.count; left > 0; left /= 2) {
        int64_t cell = rows.cells[(low + left / 2) * width + column];
        size_t is_below = (size_t)(cell < value) | (size_t)(or_equal && cell == value);
        low += is_below * (left - left / 2); /* With no branch to mispredict. */
    }
    return low;
}

static inline tuner_rows tuner_slice(tuner_rows rows, size_t width, size_t first, size_t end) {
    tuner_rows slice = {rows.cells + first * width, end - first};
    return slice;
}

static inline tuner_rows tuner_equal_in(tuner_rows rows, size_t width, size_t column, int64_t value) {
    return tuner_slice(rows, width, tuner_rank(rows, width, column, value, 0),
                       tuner_rank(rows, width, column, value, 1));
}

static inline tuner_rows tuner_rows_at(const tuner_table *table, tuner_rows rows, const int64_t *shape) {
    for (size_t column = 0; column < table->dimension_count && rows.count > 0; column++) {
        rows = tuner_equal_in(rows, table->dimension_count + 1, column, shape[column]);
    }
    return rows;
}

static inline int tuner_has_row(const tuner_table *table, tuner_rows rows, const int64_t *shape, int64_t choice) {
    size_t count = table->dimension_count;
    rows = tuner_rows_at(table, rows, shape);
    return rows.count > 0 && tuner_equal_in(rows, count + 1, count, choice).count > 0;
}

static inline const int64_t *tuner_default_row(const tuner_table *table, size_t position) {
    return table->defaults + position * (2 + table->buffer_count);
}

static inline const int32_t *tuner_losses_of(const tuner_table *table, const tuner_model *model, size_t position) {
    size_t count = table->dimension_count;
    return model->samples.losses + model->samples.rows[position * TUNER_SAMPLE_WIDTH(count) + TUNER_PLACE_WIDTH(count)];
}

#endif
