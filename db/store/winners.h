/* The winner of each problem and state of L2, and the history of decisions that led to it. */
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
    int64_t decision_id; /* The latest decision about this problem, or 0. Set even when `exists` is not. */
    bool exists;         /* False when there is no winner, or the family no longer lists its configuration. */

    decision_kind kind;
    int64_t decided_at; /* See timestamp.h. */
    gpu_model gpu;
    shape shape;
    config config;
    timing timing;
    double default_time_us; /* 0 when unknown. */
    digest variant;
    digest environment;
    digest revision;         /* Of the family, when it was measured. */
    bool newest_environment; /* See environments.h. */
    char card_uuid[48];
    interconnect interconnect;
    bool verified; /* False for another tuner's result. */
    evidence evidence;
    bool pinned;
    bool failing; /* A later trial of this very variant failed, and not in an older environment. */
} winner;

bool winners_get(store *store, const problem *problem, l2_state l2, winner *result, error *err);

/* What the decision was recorded with: a new reference to an object, or to JSON's null. */
json_t *winners_load_profile(store *store, int64_t decision_id, error *err);

/* Whether `family`, which may be a later revision, would run the very variant that was measured. */
bool winner_variant_holds(const winner *winner, const family *family);

/* Returning false, with an error, ends the visit. A visitor may read the store, but not write to it. */
typedef bool winner_visitor(const winner *winner, void *context, error *err);

/* The family's winners at every shape, on every GPU model. */
bool winners_visit(store *store, const family *family, l2_state l2, winner_visitor *visitor, void *context, error *err);

typedef struct {
    decision_kind kind;
    const trial *trial;       /* It is not added to the trials. */
    int64_t replaces;         /* The `decision_id` that winners_get gave. */
    double default_time_us;   /* Of the default configuration in the same run, or 0. */
    const json_t *profile;    /* An object with hardware counters and times per step, or NULL. */
    const evidence *evidence; /* NULL when the variant had only the checks of a trial. */
} decision;

/*
 * Adds to the history and moves the winner, unless a pin holds it. If another process has decided since `replaces`,
 * the two results compete as in an import.
 */
bool winners_decide(const run *run, const decision *decision, error *err);

/* Puts a decision of the history in force if it beats the one that is; see challenge.h. `family` is the current
 * revision. */
bool winners_merge(store *store, const family *family, int64_t decision_id, bool *adopted, error *err);

#endif
