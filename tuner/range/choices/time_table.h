/* What the tuning of a range has measured: a row for each shape, and a column for each configuration of note. */
#ifndef TUNER_RANGE_CHOICES_TIME_TABLE_H
#define TUNER_RANGE_CHOICES_TIME_TABLE_H

#include "base/array.h"
#include "db/lookup/losses.h"
#include "kernels/model/evidence.h"

enum {
    NO_COLUMN = -1,
    MAX_PLACE_WIDTH = TUNER_PLACE_WIDTH(FAMILY_MAX_DIMENSIONS)
};

typedef struct {
    config config;
    bool is_barred; /* It was wrong somewhere, so it may not answer between shapes. */
    bool is_spare;  /* It gains too little to be worth a winner's checks. */
    bool is_checked;
    evidence evidence;
    bool evidence_has_grown; /* Since it was last stored. */
    bool cannot_grow;
} table_column;

typedef struct {
    shape shape;
    int32_t place[MAX_PLACE_WIDTH];
    ARRAY(double) times_us; /* By column; see time_table_get. */
    int32_t losses[LOSSES_MAX_LENGTH];
    int leader; /* The fastest column that is neither barred nor spare. */

    int fallback; /* The column of its default. */
    bool is_searched;
    int varied;     /* The last column whose variations were tried here. */
    int discovered; /* The last that was first found here. */
    bool is_unfit;  /* Nothing can be measured here. */
    double trial_s; /* What one trial costs here, or 0 before the first. */
    double flops;
    int incumbent;   /* The column of the stored winner. */
    bool is_decided; /* That winner is current. */
    int challenger;  /* The last that was timed against it. */
} table_row;

typedef struct {
    size_t dimension_count;
    int32_t weights[FAMILY_MAX_DIMENSIONS * TUNER_WEIGHT_COUNT];
    ARRAY(table_row) rows;
    ARRAY(table_column) columns;
} time_table;

time_table time_table_begin(size_t dimension_count);
void time_table_free(time_table *table);

/* Each finds what is there, or adds it. Earlier rows and columns may move. */
bool time_table_put_row(time_table *table, const shape *shape, size_t *row, error *err);
bool time_table_put_column(time_table *table, const config *config, int *column, error *err);

int time_table_find_column(const time_table *table, const config *config);
bool time_table_has_row(const time_table *table, const shape *shape);

/* A time is NAN before it is taken, INFINITY after a failure, and 0 where the configuration is illegal. */
double time_table_get(const table_row *row, int column);
bool time_table_set(time_table *table, size_t row, int column, double time_us, error *err);

static inline bool time_is_measured(double time_us) {
    return time_us > 0 && time_us < 1e300;
}

/* Finds the leaders and the losses anew, after a column has become barred or spare, or is no longer. */
void time_table_refresh(time_table *table);

/* Fits the weights as the lookup will, and moves the rows to their new places. */
bool time_table_fit(time_table *table, error *err);

void time_table_place(const time_table *table, const shape *shape, int32_t *place);

/* What the lookup would expect at this place, were the table stored. The choices are columns. */
void time_table_expect(const time_table *table, const int32_t *place, tuner_expectations *result);

static inline int expected_column(int64_t expectation) {
    return (int)(expectation & INT32_MAX);
}

/* 0.01 for 1%. */
static inline double expected_loss(int64_t expectation) {
    return (double)(expectation >> 32) / 16e3;
}

/* The positions of up to `most` other rows that have a leader, the nearest first. Gives their count. */
size_t time_table_nearest(const time_table *table, const int32_t *place, size_t *rows, size_t most);

#endif
