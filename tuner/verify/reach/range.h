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
    /*
     * See verdict_is_failure. One that is only `too_large` ends the range at the shapes that passed, as when an index
     * or a fixed array overflows. After any other, the range is the tuned shape alone.
     */
    shape_failure first;
    bool too_large;

    /* If VERDICT_FAILED: it ends the range too; see short_dimensions.h. */
    shape_failure too_short;

    /* If VERDICT_INCONCLUSIVE: a legal shape beside the tuned one at which the reference fails. */
    shape_failure unchecked;
} range_failures;

/* Shapes are tried at the evidence's alignments, which are raised if another shape needs more. */
bool range_find(const check_runner *runner, evidence *evidence, range_failures *failures, error *err);

/* One more shape, in the same way. */
bool range_extend(const check_runner *runner, check_request request, evidence *evidence, check_reply *reply,
                  error *err);

/* Of shapes alone, whatever the alignments. */
bool evidence_includes(const family *family, const evidence *evidence, const shape *shape);
bool evidence_covers(const evidence *wide, const evidence *narrow);

/*
 * What it would be after a pass at this shape. False if that moves a dimension which was held at one value, since
 * nothing then vouches for the ragged values between the two.
 */
bool evidence_widened(const family *family, const evidence *given, const shape *shape, evidence *result);

#endif
