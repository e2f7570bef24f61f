/*
 * Verifies a few configurations and baselines of one family, and times them by turns, as tuning's final does. Nothing
 * is stored. The calling process must have one thread, and must not have started CUDA.
 */
#ifndef TUNER_BENCH_BENCH_H
#define TUNER_BENCH_BENCH_H

#include "tuner/workers/measurer.h"

enum {
    BENCH_MAX_ENTRIES = MEASURE_MAX_CONFIGS
};

typedef struct bench bench;

typedef struct {
    int device;
    size_t compile_workers;
    double compile_limit_s;
    double run_limit_s;
    l2_state l2;
} bench_options;

typedef struct {
    config config;
    const baseline *baseline; /* One of the family's, to run with that configuration; or NULL. */

    outcome outcome;
    timing timing; /* Zero unless the outcome is ok. */
    char detail[1024];
} bench_entry;

/* Waits for its turn on the GPU, and says so on standard error. The family must outlive it. */
bench *bench_open(const family *family, const bench_options *options, error *err);
void bench_close(bench *bench);

const environment *bench_environment(const bench *bench);

/* An entry that is illegal, wrong or broken is a result, and the others are still timed. */
bool bench_run(bench *bench, const shape *shape, bench_entry *entries, size_t count, error *err);

#endif
