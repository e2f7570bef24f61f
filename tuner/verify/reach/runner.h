/* How the searches of this folder have a variant checked. A check can cost a worker, so they run outside of one. */
#ifndef TUNER_VERIFY_REACH_RUNNER_H
#define TUNER_VERIFY_REACH_RUNNER_H

#include "tuner/verify/checks/check.h"

typedef struct {
    shape shape;
    check_set checks;
    case_selection cases;
    uint16_t offsets[FAMILY_MAX_BUFFERS]; /* In bytes, from a multiple of BEST_ALIGNMENT. */
    double seconds;                       /* See check_subject. */
    bool is_optional;                     /* It is dropped if its kernels are not compiled by the deadline. */
} check_request;

typedef enum {
    VERDICT_PASSED,
    VERDICT_FAILED,
    VERDICT_DEFAULT_FAILED, /* The default is the reference, and is evidently wrong on valid inputs. */
    VERDICT_NOT_RUN,        /* It is over a limit, or does not compile. */
    VERDICT_INCONCLUSIVE    /* The inputs or the reference failed, or something else that is not the variant. */
} check_verdict;

static inline bool verdict_is_failure(check_verdict verdict) {
    return verdict == VERDICT_FAILED || verdict == VERDICT_DEFAULT_FAILED;
}

typedef struct {
    check_verdict verdict;
    outcome outcome; /* Of a failure: wrong, crashed or timeout. */
    bool is_near_miss;
    bool cost_worker;
    bool was_killed; /* From outside, so it should be tried again another time. */
    double seconds;  /* Making the inputs, and checking. */
    char detail[1024];
} check_reply;

typedef struct {
    problem problem; /* At the shape that was tuned. */
    config config;
    double run_s; /* About what one check takes there. */
    double deadline_s;
    size_t free_bytes; /* On the GPU. */

    /* The first starts compiling what a check at this shape will need. Both fail only if the whole run should. */
    bool (*prepare)(void *context, const shape *shape, error *err);
    bool (*run)(void *context, const check_request *request, check_reply *reply, error *err);
    void *context;
} check_runner;

#endif
