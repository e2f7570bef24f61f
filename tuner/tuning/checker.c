#include "tuner/tuning/checker.h"

#include <stdlib.h>

#include "base/chars.h"
#include "base/clock.h"
#include "kernels/model/ranks.h"
#include "tuner/verify/checks/delayed_code.h"
#include "tuner/verify/reach/other_shapes.h"

typedef struct {
    const checker *checker;
    bool is_delayed;
    compile_batch *kernels;
} submission;

static bool submit_rank(const problem *at_rank, void *context, error *err) {
    const submission *asked = context;
    const shape_run *shape_run = asked->checker->shape_run;
    int capability = at_rank->gpu.compute_capability;

    verification checks = {0};
    plan *built = plan_build(at_rank, &asked->checker->runner.config, &at_rank->family->steps, err);
    bool ok = built && verification_build(at_rank, &checks, err);
    if (ok && asked->is_delayed) {
        delayed_sources_apply(shape_run->delayed_sources, built);
    }
    ok = ok && compile_pool_submit(shape_run->pool, built, capability, asked->kernels, err);
    for (size_t i = 0; ok && i < checks.plan_count; i++) {
        ok = compile_pool_submit(shape_run->pool, checks.plans[i], capability, asked->kernels, err);
    }
    verification_free(&checks);
    plan_free(built);
    return ok;
}

/* A plan that cannot be built is left for the worker to find. */
static bool submit(const checker *checker, const shape *shape, bool is_delayed, compile_batch *kernels, error *err) {
    problem there = {checker->runner.problem.family, *shape, checker->runner.problem.gpu};
    return ranks_visit(&there, submit_rank, &(submission){checker, is_delayed, kernels}, err) ||
           err->code != ERROR_SYSTEM;
}

bool checker_prepare(const checker *checker, const shape *shape, bool is_delayed, error *err) {
    compile_batch kernels = {0};
    bool ok = submit(checker, shape, is_delayed, &kernels, err);
    free(kernels.items);
    return ok;
}

static bool prepare(void *context, const shape *shape, error *err) {
    return checker_prepare(context, shape, false, err);
}

/* Leaves the reply's detail empty if the kernels are there. */
static bool await_kernels(const checker *checker, const check_request *request, check_reply *reply, error *err) {
    compile_batch kernels = {0};
    bool ok = submit(checker, &request->shape, request->checks & checks_for(FOR_DELAYED_CODE), &kernels, err);
    while (ok && !compile_batch_is_settled(&kernels) &&
           !(request->is_optional && clock_now_s() > checker->runner.deadline_s)) {
        ok = compile_pool_advance(checker->shape_run->pool, -1, err);
    }
    if (compile_batch_failure(&kernels) || !compile_batch_is_settled(&kernels)) {
        string_copy(reply->detail, sizeof reply->detail,
                    compile_batch_failure(&kernels) ? "its kernels do not compile for that"
                                                    : "its kernels took too long to compile; --check-time allows more");
    }
    free(kernels.items);
    return ok;
}

static bool default_must_work_at(const check_runner *runner, const shape *shape) {
    const family *family = runner->problem.family;
    problem there = {family, *shape, runner->problem.gpu};
    return family->default_is_reference && problem_allows(&there, problem_default(&there), NULL) &&
           other_shape_has_valid_inputs(runner, shape);
}

static check_verdict verdict_of(const check_runner *runner, const shape *shape, const measure_result *result) {
    if (result->outcome == OUTCOME_OK) {
        return VERDICT_PASSED;
    }
    if (result->reference_faulted && default_must_work_at(runner, shape)) {
        return VERDICT_DEFAULT_FAILED;
    }
    if (result->is_inconclusive || result->is_blameless) {
        return VERDICT_INCONCLUSIVE;
    }
    return result->outcome == OUTCOME_OVER_LIMIT ? VERDICT_NOT_RUN : VERDICT_FAILED;
}

/* The compile pool works on meanwhile. */
static bool run_request(void *context, const check_request *request, check_reply *reply, error *err) {
    checker *checker = context;
    shape_run *shape_run = checker->shape_run;
    *reply = (check_reply){.verdict = VERDICT_NOT_RUN};
    TRY(await_kernels(checker, request, reply, err));
    if (reply->detail[0]) {
        return true;
    }

    measure_request asked = {MEASURE_CHECK, request->shape, .configs = {checker->runner.config}, .count = 1,
                             .check = *request};
    shape_size size;
    other_shape_measure(&checker->runner, &request->shape, &size);
    asked.is_small = size.bytes < (double)checker->runner.free_bytes / 4;

    measure_result result;
    TRY(measurer_submit(shape_run->measurer, &asked, err));
    for (bool done = false; !done;) {
        TRY(compile_pool_advance(shape_run->pool, measurer_channel(shape_run->measurer), err));
        TRY(measurer_poll(shape_run->measurer, &done, &result, err));
    }

    *reply = (check_reply){
        .verdict = verdict_of(&checker->runner, &request->shape, &result),
        .outcome = result.reference_faulted && result.outcome != OUTCOME_CRASHED ? OUTCOME_WRONG : result.outcome,
        .is_near_miss = result.is_near_miss,
        .cost_worker = result.cost_worker,
        .was_killed = result.is_blameless,
        .seconds = result.seconds,
    };
    string_copy(reply->detail, sizeof reply->detail, result.detail);
    checker->runner.free_bytes = result.free_bytes ? result.free_bytes : checker->runner.free_bytes;
    return true;
}

void checker_begin(checker *result, shape_run *shape_run, const config *config, double run_s, double allowed_s) {
    *result = (checker){
        .shape_run = shape_run,
        .runner = {shape_run->problem, *config, run_s, clock_now_s() + allowed_s, 0, prepare, run_request, result},
        .allowed_s = allowed_s,
    };
}

bool shape_run_prepare_checks(shape_run *shape_run, const config *config, bool of_a_winner, error *err) {
    checker checker;
    checker_begin(&checker, shape_run, config, 0, 0);
    return checker_prepare(&checker, &shape_run->problem.shape, of_a_winner, err);
}
