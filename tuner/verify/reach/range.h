/* The range of shapes over which a variant holds: it is tried at ragged ones, at much smaller and at much larger ones.
 */
#ifndef TUNER_VERIFY_REACH_RANGE_H
#define TUNER_VERIFY_REACH_RANGE_H

#include "kernels/model/evidence.h"
#include "tuner/verify/reach/runner.h"

typedef struct {
    shape shape;
    check_reply reply;
    char condition[256]; /* On the shape, which would keep this one out; or empty. */
} shape_failure;

typedef struct {
    shape_failure variant; /* If its verdict is VERDICT_FAILED, the range is the tuned shape alone. */
    shape_failure
        reference; /* If VERDICT_INCONCLUSIVE: a legal shape beside the tuned one that could not be checked. */
} range_failures;

/* Shapes are tried at the evidence's alignments, which are raised if another shape needs more. */
bool range_find(const check_runner *runner, evidence *evidence, range_failures *failures, error *err);

#endif
