/* The plans that make a problem's inputs and judge its outputs. They are the same for every variant. */
#ifndef KERNELS_PLAN_VERIFICATION_H
#define KERNELS_PLAN_VERIFICATION_H

#include "kernels/plan/plan.h"

enum {
    PLAN_REFERENCE,
    PLAN_CHECKER,
    PLAN_FIRST_CASE
};

typedef struct {
    const input_case *cases[FAMILY_MAX_CASES]; /* Those whose condition holds. */
    size_t case_count;

    /* The reference, the checker, then each case's steps. None is NULL; any may have no steps. */
    plan *plans[PLAN_FIRST_CASE + FAMILY_MAX_CASES];
    size_t plan_count;
} verification;

/* Free the result even on failure. */
bool verification_build(const problem *problem, verification *result, error *err);
void verification_free(verification *verification);

/* Names each integer input that has no fill, and so gets a guess that may not be like its real values. Or no text. */
void fills_describe_assumed(const problem *problem, text *out);

#endif
