/*
 * One problem on a GPU: its buffers, and for each input case the original inputs and the expected outputs. They are
 * made once, and every variant is run and judged on them.
 */
#ifndef TUNER_MEASURE_PROBLEM_BUFFERS_H
#define TUNER_MEASURE_PROBLEM_BUFFERS_H

#include "base/rng.h"
#include "kernels/plan/verification.h"
#include "tuner/measure/output_check.h"

typedef struct {
    const gpu_session *session;
    problem problem;
    device_array arrays[FAMILY_MAX_BUFFERS]; /* By buffer. Scratch, at address 0, is each variant's own. */
    case_data cases[FAMILY_MAX_CASES];       /* The first is the one to time. */
    size_t case_count;

    verification plans;
    struct executable *executables[PLAN_FIRST_CASE + FAMILY_MAX_CASES];
    CUdeviceptr findings;
    rng places;
} problem_buffers;

/* Fails, too, when the reference does not pass its own check. The GPU session and the family must outlive it. */
problem_buffers *problem_buffers_create(const gpu_session *session, const family *family, const shape *shape,
                                        error *err);
void problem_buffers_free(problem_buffers *buffers);

/* Not if a case is made by kernels, which may store the address of one buffer in another. */
bool problem_buffers_is_movable(const problem_buffers *buffers);

/* Takes its buffers to other places, if it is movable. Every graph that uses them must then be captured anew. */
bool problem_buffers_move(problem_buffers *buffers, error *err);

/* Queues a case's inputs and poisons the outputs. */
bool problem_buffers_stage(const problem_buffers *buffers, size_t case_index, error *err);

/* Queues the first case's inputs again, where a run overwrites them. */
bool problem_buffers_restore(const problem_buffers *buffers, error *err);

/* Judges the run that was queued after staging this case. `arrays` are the problem's, with any scratch added. */
bool problem_buffers_judge(const problem_buffers *buffers, size_t case_index, const device_array *arrays,
                           check_result *result, error *err);

#endif
