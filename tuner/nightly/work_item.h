/* One line of a night's work queue and of its report: a shape of a family on a GPU model. Plain data. */
#ifndef TUNER_NIGHTLY_WORK_ITEM_H
#define TUNER_NIGHTLY_WORK_ITEM_H

#include "kernels/model/trial.h"

/* What an entry needs next, the most pressing first. */
typedef enum {
    NEED_REFRESHING, /* Its winner is stale. */
    NEED_ANSWER,     /* It was asked for, and has no winner. */
    NEED_TUNING,     /* It is planned, and has no winner. */
    NEED_TIMING,
    NEED_DEEPER_SEARCH,
    NEED_NOTHING,
} need;

typedef enum {
    ITEM_STATUS_FAILED,
    ITEM_STATUS_REGRESSED,
    ITEM_STATUS_IMPROVED,
    ITEM_STATUS_UNCHANGED,
    ITEM_STATUS_SKIPPED,
    ITEM_STATUS_COUNT,
} item_status;
extern const char *const item_status_names[ITEM_STATUS_COUNT]; /* "failed", "regressed", ... */

enum {
    CARD_UUID_SIZE = sizeof((environment){0}).uuid
};

/* What one visit to a card found. */
typedef struct {
    char card_uuid[CARD_UUID_SIZE];
    error_code error; /* The visit could not be made, or completed. */
    char note[512];   /* That error's message, or why there is no winner. */

    bool has_winner; /* A valid one, afterwards. */
    bool pinned;
    config config;
    timing timing; /* No samples when the winner was not timed. */
    timing before; /* On this card, before tonight; no samples when it never was. */

    size_t trials; /* Earlier runs' included. */
    size_t new_trials;
    bool exhausted; /* Further search cannot change the winner. */
} finding;

typedef struct {
    size_t family_index; /* In the plan. */
    gpu_model gpu;
    shape shape;
    l2_state l2;
    need first_need;
    int64_t misses;
    bool only_missed; /* Nobody but a query wants it. */

    bool had_winner;
    config old_config;
    int64_t decided_at;
    char home[CARD_UUID_SIZE]; /* The card whose time is the one to judge; empty for any. */

    need need;
    bool busy;
    int visits;
    int deeper_searches;
    size_t trials;
    size_t new_trials;
    finding judged;
    error_code error;
    char note[sizeof((finding){0}).note];
} work_item;

/* Whether `a` is slower than `b` by more than their noise, and by more than a fraction of `b`. */
bool timing_is_slower(const timing *a, const timing *b, double threshold);

/* Takes in a visit, and sets what the entry needs next. */
void work_item_record(work_item *item, const finding *found, double threshold);

item_status work_item_verdict(const work_item *item, double threshold);

/* An error kept it from being checked, and that is worth an alarm even where it still has a winner. */
bool work_item_is_in_trouble(const work_item *item);

#endif
