/*
 * One problem on a GPU: its buffers, and for each input case the original inputs and the expected outputs. They are
 * made once, and every variant is run and judged on them.
 */
#ifndef TUNER_MEASURE_PROBLEM_BUFFERS_H
#define TUNER_MEASURE_PROBLEM_BUFFERS_H

#include "base/rng.h"
#include "kernels/plan/verification.h"
#include "tuner/measure/output_check.h"

typedef enum {
    CASES_AS_STATED,
    CASES_LENIENT, /* At a shape that the tolerance was not chosen for. */
    FIRST_CASE_LENIENT
} case_selection;

typedef struct {
    const gpu_session *session;
    problem problem;
    case_selection selection;
    device_array arrays[FAMILY_MAX_BUFFERS]; /* By buffer. Scratch, at address 0, is each variant's own. */
    case_data cases[FAMILY_MAX_CASES];       /* The first is the one to time. */
    size_t case_count;
    bool holds_addresses; /* A case's steps have stored one buffer's address in another. */

    verification plans;
    struct executable *checker;
    CUdeviceptr faults;
    rng places;
} problem_buffers;

/* Fails, too, when the reference does not pass its own check. The session and the family must outlive it. */
problem_buffers *problem_buffers_create(const gpu_session *session, const family *family, const shape *shape,
                                        case_selection selection, error *err);

/* The same. On failure it also says whether the reference crashed, wrote outside, or left an output unwritten. */
problem_buffers *problem_buffers_try_create(const gpu_session *session, const family *family, const shape *shape,
                                            case_selection selection, bool *reference_faulted, error *err);
void problem_buffers_free(problem_buffers *buffers);

/* At a shape of our own choosing, the manifest's integers may be indices past a smaller table. */
bool problem_buffers_may_hold_bad_indices(const problem_buffers *buffers);

/* Not if a case is made by kernels, which may store the address of one buffer in another. */
bool problem_buffers_is_movable(const problem_buffers *buffers);

/* Takes its buffers to other places, if it is movable. Every graph that uses them must then be captured anew. */
bool problem_buffers_move(problem_buffers *buffers, error *err);

/* Queues the first case's inputs again, where a run overwrites them. */
bool problem_buffers_restore(const problem_buffers *buffers, error *err);

/* Says what was done about a tolerance that was too wide for its outputs. It appends nothing if none was. */
void problem_buffers_describe_tightening(const problem_buffers *buffers, text *out);

/* One run of a variant or of the reference. `arrays` are the problem's, with any scratch added. */
typedef struct {
    const problem_buffers *buffers;
    const device_array *arrays;
    const case_data *data;
    garbage garbage;
} case_run;

/* Of a stated case, with mild garbage, and no scratch. */
case_run problem_buffers_case(const problem_buffers *buffers, size_t case_index);

/* Queues the inputs, and garbage in the outputs, the scratch and the guard bands. */
bool case_run_stage(const case_run *run, error *err);

/* Judges what was queued since. */
bool case_run_judge(const case_run *run, check_result *result, error *err);

#endif
