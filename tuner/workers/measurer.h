/*
 * The worker that owns a GPU's context, and verifies and times variants. An illegal access poisons a context for
 * good and a hung kernel ends only with its process, so after either the worker is killed, and the next request starts
 * a new one. Several ranks have a worker each. They get the same requests, and when one fails all are killed.
 */
#ifndef TUNER_WORKERS_MEASURER_H
#define TUNER_WORKERS_MEASURER_H

#include "tuner/measure/profile.h"
#include "tuner/verify/reach/runner.h"

enum {
    MEASURE_MAX_CONFIGS = 8
};

typedef struct measurer measurer;

typedef enum {
    MEASURE_IDENTITY, /* Only finds out which card it is, with no context. */
    MEASURE_NOTHING,  /* Only opens the GPU. */
    MEASURE_TRIAL,    /* One configuration, given up early when it is plainly slower than `best_us`. */
    MEASURE_FINAL,    /* Several, timed thoroughly and by turns. */
    MEASURE_CHECK,    /* One, put through these checks and not timed. */
    MEASURE_PROFILE,  /* One, examined step by step; see measurer_profile. */
} measure_kind;

typedef struct {
    measure_kind kind;
    shape shape;
    l2_state l2;
    config configs[MEASURE_MAX_CONFIGS];
    size_t count;
    double best_us;
    bool is_small; /* A check that leaves memory for another, so a successor need not wait for its worker to end. */
    check_request check; /* Its shape is the one above. */
} measure_request;

typedef struct {
    outcome outcome;
    size_t culprit; /* Unless the outcome is ok: the configuration that it is about. */
    char detail[1024];
    bool disturbed;    /* The GPU is throttled, or busy for another process. */
    bool is_crowded;   /* Another process may hold its memory. */
    bool is_blameless; /* It crashed through no fault of the variant's. */
    bool cost_worker;

    /* Of a check. With the outcome ok, `detail` says what was skipped, if anything was. */
    bool is_inconclusive;   /* What failed was not the variant. */
    bool reference_faulted; /* It crashed, wrote outside its buffers, or left an output unwritten. */
    bool is_near_miss;
    double seconds;

    char tightening[512]; /* See problem_buffers_describe_tightening. */
    size_t free_bytes;

    struct {
        timing timing;
        int registers;
        int spill_bytes;
    } each[MEASURE_MAX_CONFIGS];
} measure_result;

/*
 * Finds the cards, and leaves them untouched. `limit_s` bounds one run of a variant with its checks. The family and
 * the compiler must outlive it.
 */
measurer *measurer_open(placement placement, const family *family, const compiler *compiler, double limit_s,
                        error *err);
void measurer_close(measurer *measurer);

/* Its NVRTC and its timing method are not filled in. */
const environment *measurer_card(const measurer *measurer, int rank);

/* Creates the contexts. All that follows needs this first. */
bool measurer_occupy(measurer *measurer, error *err);

/* Rank 0's. The others' differ only in their cards. */
const environment *measurer_environment(const measurer *measurer);

/* Whether the GPU was throttled or shared at the latest result. */
bool measurer_is_disturbed(const measurer *measurer);

/* Why CUDA events do the timing, or NULL when CUPTI does. */
const char *measurer_tracing_problem(const measurer *measurer);

/* The result of the latest MEASURE_PROFILE, if that was ok. */
const profile *measurer_profile(const measurer *measurer);

/* Ends the worker, and with it the context, until the next request. */
void measurer_rest(measurer *measurer);

/* One request at a time. Its kernels, and those that verify it, should be in the cache. */
bool measurer_submit(measurer *measurer, const measure_request *request, error *err);

/* Readable when the result has come; -1 when none is awaited. */
int measurer_channel(const measurer *measurer);

/* Call it every WORKER_POLL_MS. What a variant does wrong is a result; anything else, such as a broken reference,
 * fails. */
bool measurer_poll(measurer *measurer, bool *done, measure_result *result, error *err);
bool measurer_wait(measurer *measurer, measure_result *result, error *err);

#endif
