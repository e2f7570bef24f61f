/* Looks for what is wrong with compiled plans: kernels that failed, and launches that do not fit their kernels. */
#ifndef TUNER_TUNING_AUDIT_H
#define TUNER_TUNING_AUDIT_H

#include "kernels/compile/cubin.h"
#include "kernels/manifest/manifest.h"
#include "tuner/workers/compile_pool.h"

/* Start from {.compiler = compiler}. A finding is listed once, however many plans have it. */
typedef struct {
    const compiler *compiler;
    mistake_list mistakes;
    mistake_list warnings;
    ARRAY(digest) seen;
} audit;

void audit_free(audit *audit);

/* A plan of a problem, with its kernels' jobs. The configuration is NULL for the plans that verify. */
typedef struct {
    problem problem;
    const config *config;
    plan *plan;
    compile_batch kernels;
} specimen;

/* Lists a mistake, with the shape and the configuration at which it first showed. It needs no plan. */
bool audit_note(audit *audit, const specimen *specimen, error mistake, error *err);

/* The jobs must be done. *most is the most of any launch, with its dynamic shared memory; zero if a kernel failed. */
bool audit_specimen(audit *audit, const specimen *specimen, kernel_resources *most, error *err);

#endif
