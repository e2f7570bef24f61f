/* How far a nightly run has come, in a file that outlives a kill. Only the build that wrote it reads it. */
#ifndef TUNER_NIGHTLY_SCHEDULE_CHECKPOINT_H
#define TUNER_NIGHTLY_SCHEDULE_CHECKPOINT_H

#include "tuner/nightly/schedule/work_queue.h"

typedef struct {
    digest inputs; /* Of all that the work queue was made from. */
    int64_t began_at;
    double spent_s;
    work_queue queue;
} checkpoint;

/*
 * Give it a checkpoint with `inputs` and `began_at` set. A run with the same inputs that was cut off in the last 12
 * hours replaces it, and then this is true. Any other that was cut off leaves just its `began_at`, so that what it
 * measured but never reported is not taken for the norm.
 */
bool checkpoint_resume(const char *path, checkpoint *checkpoint);

bool checkpoint_save(const char *path, const checkpoint *checkpoint, error *err);

#endif
