/*
 * One problem on a GPU: its buffers, and for each input case the original inputs and the expected outputs. They are
 * made once, and every variant is run and judged on them.
 */
#ifndef TUNER_MEASURE_WORKBENCH_H
#define TUNER_MEASURE_WORKBENCH_H

#include "base/rng.h"
#include "kernels/plan/verification.h"
#include "tuner/measure/inspection.h"

typedef struct {
    const rig *rig;
    problem problem;
    device_array arrays[FAMILY_MAX_BUFFERS]; /* By buffer. Scratch, at address 0, is each variant's own. */
    case_data cases[FAMILY_MAX_CASES];       /* The first is the one to time. */
    size_t case_count;

    verification plans;
    struct executable *executables[PLAN_FIRST_CASE + FAMILY_MAX_CASES];
    CUdeviceptr findings;
    rng places;
} workbench;

/* Fails, too, when the reference does not pass its own check. The rig and the family must outlive it. */
workbench *workbench_create(const rig *rig, const family *family, const shape *shape, error *err);
void workbench_free(workbench *bench);

/* Not if a case is made by kernels, which may store the address of one buffer in another. */
bool workbench_is_movable(const workbench *bench);

/* Takes its buffers to other places, if it is movable. Every graph that uses them must then be captured anew. */
bool workbench_move(workbench *bench, error *err);

/* Queues a case's inputs and poisons the outputs. */
bool workbench_stage(const workbench *bench, size_t case_index, error *err);

/* Queues the first case's inputs again, where a run overwrites them. */
bool workbench_restore(const workbench *bench, error *err);

/* Judges the run that was queued after staging this case. `arrays` are the bench's, with any scratch added. */
bool workbench_judge(const workbench *bench, size_t case_index, const device_array *arrays, verdict *result,
                     error *err);

#endif
