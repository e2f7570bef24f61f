/* Looks for what is wrong with compiled plans: kernels that failed, and launches that do not fit their kernels. */
#ifndef TUNER_CHECK_PLAN_CHECK_H
#define TUNER_CHECK_PLAN_CHECK_H

#include "base/map.h"
#include "kernels/compile/cubin.h"
#include "kernels/manifest/manifest.h"
#include "tuner/workers/compile_pool.h"

/* Start from {.compiler = compiler}. A finding is listed once, however many plans have it. */
typedef struct {
    const compiler *compiler;
    mistake_list mistakes;
    mistake_list warnings;
    map seen; /* Findings, and the steps whose arguments have been compared. */
} plan_check;

void plan_check_free(plan_check *check);

/* A plan of a problem, with its kernels' jobs. The configuration is NULL for the plans that verify. */
typedef struct {
    problem problem;
    const config *config;
    plan *plan;
    compile_batch kernels;
} checked_plan;

/* Lists a mistake, with the shape and the configuration at which it first showed. It needs no plan. */
bool plan_check_note(plan_check *check, const checked_plan *checked, error mistake, error *err);

/* The jobs must be done. *most is the most of any launch, with its dynamic shared memory; zero if a kernel failed. */
bool plan_check_run(plan_check *check, const checked_plan *checked, kernel_resources *most, error *err);

#endif
