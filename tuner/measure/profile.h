/* Why a winner takes the time that it does. Plain data: it is made in the measuring worker. */
#ifndef TUNER_MEASURE_PROFILE_H
#define TUNER_MEASURE_PROFILE_H

#include "tuner/measure/counters.h"
#include "tuner/measure/loaded_variant.h"

enum {
    PROFILE_MAX_STEPS = 2048
};

/* The most that the GPU was measured to do. */
typedef struct {
    double gb_per_s;    /* Reading memory. */
    double tflop_per_s; /* FP32 multiply-adds, without tensor cores. */
} roofline;

typedef struct {
    roofline roofline;

    /* By step of the plan, run one at a time. `lacks` says why either is missing. */
    bool has_times;
    bool has_counters;
    char lacks[512];
    struct {
        double time_us;
        int registers;
        int spill_bytes;
        counter_values counters;
    } steps[PROFILE_MAX_STEPS];
} profile;

/* What is worth keeping from one profile to the next. Start from {.session = session}, and close the counters. */
typedef struct {
    gpu_session *session;
    roofline roofline;
    counters *counters;
} profiler;

/* The loaded variant must have been verified. */
bool profiler_run(profiler *profiler, const loaded_variant *variant, l2_state l2, profile *result, error *err);

#endif
