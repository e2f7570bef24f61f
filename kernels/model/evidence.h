/* Where a variant held when verification tried to break it. An answer stays inside this. Plain data. */
#ifndef KERNELS_MODEL_EVIDENCE_H
#define KERNELS_MODEL_EVIDENCE_H

#include "kernels/model/family.h"

enum {
    /* Raised when the checks grow stricter, so that the next run puts every winner through them. */
    CHECKS_VERSION = 1
};

typedef struct {
    /* 0 for a result that has not had a winner's checks. */
    int checks_version;

    /*
     * It may answer at a shape whose every dimension lies between these two, and whose volume is at most this. For a
     * variant that is right only where it was tuned, both are that shape. A volume is the product of the dimensions
     * that are not `exact`, with 0 counted as 1. While `most_volume` is 0, nothing is limited.
     */
    shape least;
    shape most;
    double most_volume;

    uint16_t alignments[FAMILY_MAX_BUFFERS]; /* Bytes that it needs, by buffer. 0 for one that callers do not pass. */
} evidence;

#endif
