/* The least alignment of each buffer at which a variant is still right. */
#ifndef TUNER_VERIFY_REACH_ALIGNMENT_H
#define TUNER_VERIFY_REACH_ALIGNMENT_H

#include "tuner/verify/reach/runner.h"

enum {
    VECTOR_BYTES = 16 /* The widest load. */
};

/* By buffer, and 0 for those that callers do not pass: what the manifest says that they must give. */
bool alignments_promised(const problem *problem, uint16_t *result, error *err);

/* Never less than was promised. A wrong alignment usually costs a worker, so after a few the rest keep VECTOR_BYTES. */
bool alignments_find(const check_runner *runner, uint16_t *result, error *err);

/* Raises each to at least `bytes`, and says whether any changed. */
bool alignments_raise(uint16_t *alignments, uint16_t bytes);

/* Sets offsets that have these alignments and no better. */
void alignments_to_offsets(const uint16_t *alignments, check_request *request);

#endif
