/*
 * Tunes a family over a range of shapes. It times the best configurations at shapes of its own choosing, stores a
 * winner and those times for each, and ends by scoring the lookup at random shapes that it has not seen.
 */
#ifndef TUNER_RANGE_RANGE_TUNING_H
#define TUNER_RANGE_RANGE_TUNING_H

#include "base/array.h"
#include "db/store/ranges.h"
#include "tuner/tuning/tuning.h"

enum {
    RANGE_SHARES = 30 /* Of a budget that it shares with single shapes, of which each has one. */
};

typedef struct {
    const family *family;
    const shape_range *range;
    const char *stage; /* Such as "checking winners". */
    size_t shapes;
    size_t configs; /* That lead at any shape. */
    double left_s;
} range_progress;

typedef struct {
    /* The seconds are for the whole range, which ends sooner if nothing is left to learn. The trials are for each
     * search. */
    tuning_budget budget;
    void (*on_progress)(void *context, const range_progress *progress); /* May be NULL. */
    void *context;
} range_options;

/* Release with range_report_free. */
typedef struct {
    shape_range range;
    size_t shapes;  /* That have a current winner. */
    size_t configs; /* Among those winners. */
    size_t new_winners;
    size_t shapes_without_winner; /* No configuration passed there, or none that is right everywhere. */
    size_t shapes_pending;        /* The run ended before their turn. */
    size_t shapes_unfit;          /* The family cannot be verified there. */
    error first_unfit;
    held_out_score held_out;

    tuning_report totals;              /* Of its seconds and counts, and the first failure at any shape. */
    ARRAY(tuning_report) with_remarks; /* The first few shapes at which the checks had something to say. */
} range_report;

/* It goes on from what earlier runs have stored. Free the report even on failure. */
bool range_tune(tuning *tuning, const shape_range *range, const range_options *options, range_report *report,
                error *err);
void range_report_free(range_report *report);

/* Says what won and how it scored, in clauses. */
void range_report_describe(const family *family, const range_report *report, const char *separator, text *out);

/* Fails, saying why, if part of the range was left with no winner for want of a right configuration. */
bool range_report_check(const range_report *report, error *err);

#endif
