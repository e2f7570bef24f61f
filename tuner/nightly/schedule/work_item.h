/* One shape or range of a family on one GPU model, and how far a nightly run has come with it. Plain data. */
#ifndef TUNER_NIGHTLY_SCHEDULE_WORK_ITEM_H
#define TUNER_NIGHTLY_SCHEDULE_WORK_ITEM_H

#include "tuner/nightly/report.h"

/* The most urgent first. */
typedef enum {
    WORK_TUNE_STALE,   /* Its winner is stale. */
    WORK_TUNE_MISSED,  /* It was asked for, and has no winner. */
    WORK_TUNE_PLANNED, /* It is in the plan, and has no winner. */
    WORK_RETIME,
    WORK_SEARCH_DEEPER,
    WORK_NONE,
} work_kind;

enum {
    CARD_UUID_SIZE = sizeof((environment){0}).uuid
};

/* The result of tuning an item once, on one card. */
typedef struct {
    char card_uuid[CARD_UUID_SIZE];
    error_code error; /* Why tuning could not start, or finish. */
    char note[512];   /* That error's message, or why there is no winner. */

    bool had_winner; /* Over the link between these cards, which is known only once they are open. */
    config old_config;

    bool has_winner; /* A valid one, afterwards. */
    bool pinned;
    config config;
    timing timing; /* No samples when the winner was not timed. */
    timing before; /* On this card, before this run; no samples when it never was. */

    size_t trials; /* Earlier runs' included. */
    size_t new_trials;
    bool exhausted;     /* Further search cannot change the winner. */
    size_t new_winners; /* Of a range. */
} attempt;

typedef struct {
    size_t family_index; /* In the plan. */
    gpu_model gpu;
    bool is_range;
    shape shape;
    shape_range range;
    l2_state l2;
    int ranks;
    work_kind reason; /* What it needed at the start. */
    int64_t misses;
    bool only_missed; /* Nobody but a query wants it. */

    bool had_winner;
    config old_config;
    int64_t decided_at;
    char baseline_uuid[CARD_UUID_SIZE]; /* The card whose times are compared; empty for any. */

    work_kind next;
    bool busy;
    int attempts;
    int deeper_searches;
    size_t trials;
    size_t new_trials;
    attempt result; /* The one that is reported. */
    error_code error;
    char note[sizeof((attempt){0}).note];
} work_item;

/* Whether `a` is slower than `b` by more than their noise, and by more than a fraction of `b`. */
bool timing_is_slower(const timing *a, const timing *b, double threshold);

/* Takes in an attempt, and sets what the item needs next. */
void work_item_record(work_item *item, const attempt *found, double threshold);

verdict work_item_verdict(const work_item *item, double threshold);

/* An error kept it from being checked, and that is worth an alarm even where it still has a winner. */
bool work_item_has_alarming_error(const work_item *item);

/* Appends its shape or its range. */
void work_item_format(const work_item *item, const family *family, text *out);

/* Adds its row, and such an error as a trouble. */
void work_item_report(const work_item *item, const family *family, nightly_report *report);

#endif
