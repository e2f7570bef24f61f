/*
 * What the database knows about one revision of a family, in memory: the source from which ranking.c lays out the
 * rule's tables. It can be brought up to date problem by problem. One thread at a time may do that, and what it has
 * handed out from its arena stays as it is.
 */
#ifndef DB_LOOKUP_FAMILY_RESULTS_H
#define DB_LOOKUP_FAMILY_RESULTS_H

#include "base/map.h"
#include "db/lookup/gpus.h"
#include "db/lookup/winner_status.h"
#include "db/store/selection.h"

typedef struct {
    config config;
    const char *json;       /* Set for the default, and for whatever has been a winner. */
    bool was_wrong;         /* It was wrong or crashed with this code, at any shape, on any GPU. */
    bool was_wrong_earlier; /* The same, with other code. */
    bool wrongs_are_known;
    int64_t choice; /* For ranking.c: its number in the table that is being laid out, or -1. */
} known_config;

typedef struct {
    const known_config *config;
    double time_us; /* 0 if it failed. */
} known_time;

typedef struct {
    known_config *config;
    l2_state l2;
    interconnect interconnect;
    int64_t decided_at;
    bool is_same_code;
    bool is_set_aside; /* It is of other code, and must not answer. */
    winner_status status;
    const int64_t *evidence; /* A row as in rule.h. */
    double time_us;
    const known_time *times; /* See cross_times.h. */
    size_t time_count;
} stored_winner;

typedef enum {
    FAILURE_UNJUDGED,
    FAILURE_OF_OTHER_CODE,
    FAILURE_STANDS,
    FAILURE_PASSED_SINCE,
} failure_state;

/* A configuration that has failed at a problem. */
typedef struct {
    known_config *config;
    failure_state state;
    struct stored_verdict *verdicts;
    size_t verdict_count;
} failure_history;

typedef struct {
    int64_t id;   /* 0 for one of the shipped results, which may stand beside the same problem of the database. */
    size_t model; /* Its position among `gpus`. */
    const int64_t *shape;
    stored_winner *winners;
    size_t winner_count;
    failure_history *failures;
    size_t failure_count;
} problem_results;

typedef struct family_results {
    const family *family;
    gpu_list gpus;
    ARRAY(problem_results) problems;      /* Sorted by model, then by shape. */
    ARRAY(known_config *) choices;        /* The default, and whatever has been a winner. */
    int64_t promised[FAMILY_MAX_BUFFERS]; /* The alignments that the manifest states. */

    arena arena;
    map by_key;          /* From a stored spelling to a known_config, or to NULL if the family does not list it. */
    map by_config;       /* From the bytes of a config. */
    size_t reread_count; /* Of problems, whose earlier results still take up the arena. */
} family_results;

/* It reads the shipped results too. With a shape, only the problems of that shape are read. The result borrows the
 * family. Free it even on failure. */
bool family_results_load(family_results *results, store *store, const family *family, const gpu_list *gpus,
                         const shape *only, error *err);

/* `changed` is sorted. */
bool family_results_reread(family_results *results, store *store, const problem_ids *changed, error *err);
void family_results_free(family_results *results);

/* The one record of this configuration, which is added if need be. */
known_config *family_results_know(family_results *results, const config *config, error *err);

/*
 * Whether a winner of other code may answer all the same. It may for the current revision when nobody here has its
 * sources. So may another tuner's result, and a built-in family's winner from before winners had checks of their own.
 */
bool other_code_may_answer(const winner *winner, const family *family, bool is_current);

#endif
