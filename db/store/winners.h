/*
 * The winner of each problem, state of L2 and interconnect, and the history of decisions that led to it. Every
 * function here answers for the revision of the family that it is given, whether or not that is the current one.
 */
#ifndef DB_STORE_WINNERS_H
#define DB_STORE_WINNERS_H

#include "db/store/runs.h"
#include "kernels/model/evidence.h"
#include "kernels/model/problem.h"

typedef enum {
    DECISION_WON,     /* The trial is the new winner. */
    DECISION_RETIMED, /* The incumbent stays, with the trial's time and fingerprints. */
    DECISION_FAILED,  /* The trial is the incumbent's, which now fails, and nothing takes its place. */
    DECISION_PINNED,  /* The trial is the winner until it is unpinned. */
    DECISION_UNPINNED,
    DECISION_KIND_COUNT,
} decision_kind;
extern const char *const decision_kind_names[DECISION_KIND_COUNT]; /* "won", "retimed", ... */

typedef struct {
    int64_t decision_id; /* The decision in force, or 0. Set even when `exists` is not. */
    bool exists;         /* False when there is no winner, or the family no longer lists its configuration. */

    int64_t problem_id;
    gpu_model gpu;
    shape shape;
    l2_state l2;
    interconnect interconnect;

    decision_kind kind;
    int64_t decided_at; /* See timestamp.h. */
    config config;
    timing timing;
    double default_time_us; /* 0 when unknown. */
    digest variant;
    digest environment;      /* Empty for another tuner's result. */
    digest revision;         /* Of the family, when it was measured. */
    bool newest_environment; /* See environments.h. */
    char card_uuid[48];
    bool verified; /* False for another tuner's result. */
    evidence evidence;
    bool pinned;
    bool failing; /* This very variant has failed here, and not passed since. */
} winner;

/*
 * Where this code has no winner of its own, the result may be one of earlier code: see winner_variant_holds.
 * INTERCONNECT_NONE, like winners_get, takes the strongest link that has a winner.
 */
bool winners_get_over(store *store, const problem *problem, l2_state l2, interconnect link, winner *result, error *err);
bool winners_get(store *store, const problem *problem, l2_state l2, winner *result, error *err);

/* Any decision of the history. */
bool winners_load(store *store, const family *family, int64_t decision_id, winner *result, error *err);

/* What the decision was recorded with: a new reference to an object, or to JSON's null. */
json_t *winners_load_profile(store *store, int64_t decision_id, error *err);

/* Whether the problem's family would run, with this configuration, the variant that was measured under `revision`. */
bool variant_holds(const problem *problem, const config *config, const digest *revision, const digest *variant);
bool winner_variant_holds(const winner *winner, const family *family);

/* Returning false, with an error, stops the iteration. A visitor may read the store, but not write to it. */
typedef bool winner_visitor(const winner *winner, void *context, error *err);

/* The family's winners at every shape, on every GPU model, over every link. */
bool winners_visit(store *store, const family *family, l2_state l2, winner_visitor *visitor, void *context, error *err);

typedef struct {
    decision_kind kind;
    const trial *trial;       /* It is not added to the trials. */
    int64_t replaces;         /* The `decision_id` that winners_get_over gave. */
    double default_time_us;   /* Of the default configuration in the same run, or 0. */
    const json_t *profile;    /* An object with hardware counters and times per step, or NULL. */
    const evidence *evidence; /* With NULL, a variant that is the incumbent's keeps its evidence. */
} decision;

/*
 * Adds to the history and moves the winner, unless a pin holds it. If another process has decided since `replaces`,
 * the two results compete as in an import.
 */
bool winners_decide(const run *run, const decision *decision, error *err);

#endif
