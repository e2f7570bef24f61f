/* The check_runner of tuner/verify/reach: it compiles what a check needs, and has the measuring worker run it. */
#ifndef TUNER_TUNING_CHECKER_H
#define TUNER_TUNING_CHECKER_H

#include "tuner/tuning/shape_run.h"

/* The runner points back at it, so a copy must set `runner.context`. */
typedef struct {
    shape_run *shape_run;
    check_runner runner;
    double allowed_s;
} checker;

void checker_begin(checker *result, shape_run *shape_run, const config *config, double run_s, double allowed_s);

/* Starts compiling for a check at this shape. */
bool checker_prepare(const checker *checker, const shape *shape, bool is_delayed, error *err);

#endif
