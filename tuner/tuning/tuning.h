/*
 * Tunes one family on one GPU or several, shape by shape: search -> compile -> verify and time -> store. The calling
 * process only coordinates; it must have one thread, and must not have started CUDA.
 */
#ifndef TUNER_TUNING_TUNING_H
#define TUNER_TUNING_TUNING_H

#include <signal.h>

#include "db/store/winners.h"

typedef struct tuning tuning;

typedef struct {
    const problem *problem;
    size_t trials;       /* Configurations with a result, earlier runs' included. */
    uint64_t trial_goal; /* Where the search will end at the latest, or 0 if that is not known. */
    size_t new_trials;
    double elapsed_s;
    double best_us; /* INFINITY until one passes. */
} tuning_progress;

typedef struct {
    const char *database; /* NULL for the usual one. */
    int device;
    int ranks;      /* GPUs, from `device` on. 0 is taken for 1. */
    bool share_gpu; /* All ranks run on `device`. Variants are verified, but none wins, and nothing is stored. */
    size_t compile_workers;
    double run_limit_s;
    double compile_limit_s;
    double check_time_s;  /* For each winner, to try it at other shapes. 0 for the default. */
    const char *strategy; /* NULL for the default. */
    const char *config;   /* As typed: one to measure in any case, where it is legal. Or NULL. */
    uint64_t seed;
    l2_state l2;
    bool no_profile; /* Spares new winners their profile. */
    bool fresh;      /* Measures again what the database already has. */

    /* Once this is set, the search ends, and the best that it found is still confirmed and stored. */
    const volatile sig_atomic_t *stop;
    void (*on_progress)(void *context, const tuning_progress *progress);
    void (*on_notice)(void *context, const char *notice);
    void *context;
} tuning_options;

typedef struct {
    double seconds;  /* May be INFINITY. The default and the incumbent are measured in any case. */
    uint64_t trials; /* Counts the results of earlier runs too, so a repeated run resumes. 0 for no limit. */
} tuning_budget;

/* Something that the family's author should hear. */
typedef enum {
    REMARK_CAUGHT,          /* The configuration passed its trial, but not a winner's checks. */
    REMARK_OWN_SHAPE_ONLY,  /* It is wrong at this other shape. */
    REMARK_RANGE_ENDS,      /* It is wrong only at this much larger one. */
    REMARK_UNCHECKED_SHAPE, /* The reference fails at this one. */
    REMARK_SKIPPED_CHECK,
    REMARK_TIGHTENED,
    REMARK_NEAR_MISS,
    REMARK_ODD_DEFAULT,
    REMARK_TOO_SHORT, /* It differs from an external reference here, whose program is to add the constraint. */
    REMARK_KIND_COUNT
} remark_kind;

typedef struct {
    remark_kind kind;
    shape shape;
    config config;
    outcome outcome;
    char detail[512];
    char constraint[512]; /* One that the manifest seems to lack, or empty. */
} remark;

enum {
    TUNING_MAX_REMARKS = 12
};

typedef struct {
    shape shape;
    bool has_winner;
    bool undecided; /* What queries get could not be measured, so it stays. */
    bool winner_is_new;
    trial winner;
    double default_time_us; /* In the same final round; 0 when the default is illegal here, or fails. */

    evidence evidence;
    remark remarks[TUNING_MAX_REMARKS];
    size_t remark_count;

    uint64_t space_size; /* 0 if it is too large to count. */
    bool ran_out_of_time;
    size_t outcomes[OUTCOME_COUNT];
    size_t disturbed_trials;
    size_t new_trials;   /* The others were in the database. */
    trial first_failure; /* Its outcome is ok when there was none. */

    double elapsed_s;
    double measuring_s; /* While the GPU's worker had a request. */
    double checking_s;  /* Of winners. */
    double profiling_s;
    double choosing_s;
    double compiling_s; /* Of all compile workers together. */
    size_t kernels_compiled;
    size_t kernels_cached;
} tuning_report;

/* Waits for its turn on the GPU. The database is not touched unless there is a GPU. The family must outlive it. */
tuning *tuning_open(const family *family, const tuning_options *options, error *err);
void tuning_close(tuning *tuning);

const environment *tuning_environment(const tuning *tuning);

/* A shape at which no variant passes is reported as such, and is no failure. */
bool tuning_run(tuning *tuning, const shape *shape, tuning_budget budget, tuning_report *report, error *err);

/* Adds up the seconds, and the counts of trials and kernels. */
void tuning_report_add(tuning_report *total, const tuning_report *report);

#endif
