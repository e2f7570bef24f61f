#include "tuner/tuning/contest.h"

#include <stdlib.h>

#include "base/chars.h"
#include "db/store/trials.h"
#include "kernels/model/ranks.h"
#include "kernels/plan/agreement.h"
#include "kernels/plan/limits.h"

bool contest_record(contest *contest, const trial *trial, error *err) {
    bool is_transient = trial->outcome != OUTCOME_OK && trial->timing.disturbed;
    return (is_transient || trials_add(contest->run, trial, err)) && ledger_put(&contest->ledger, trial, err);
}

bool contest_disqualify(contest *contest, const trial *failed, error *err) {
    trial twin = *failed;
    bool ok = true;
    for (size_t i = 0; ok && i < contest->ledger.entries.count; i++) {
        const ledger_entry *entry = contest->ledger.entries.items[i];
        twin.config = entry->config;
        ok = !digest_equal(&entry->variant, &failed->variant) || contest_record(contest, &twin, err);
    }
    return ok;
}

bool contest_compile(const contest *contest, plan *const *plans, size_t count, const compile_job **failure,
                     error *err) {
    compile_batch batch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = compile_pool_submit(contest->pool, plans[i], contest->problem.gpu.compute_capability, &batch, err);
    }
    ok = ok && contest_await(contest, &batch, err);
    *failure = compile_batch_failure(&batch);
    free(batch.items);
    return ok;
}

typedef struct {
    const contest *contest;
    const config *config;
    compile_batch *kernels;
    error *refusal;
} submission;

static bool submit_rank(const problem *at_rank, void *context, error *err) {
    const submission *asked = context;
    plan *built = plan_build(at_rank, asked->config, &at_rank->family->steps, err);
    bool refused =
        built && (asked->refusal->code != ERROR_NONE || !plan_check_limits(built, &at_rank->gpu, asked->refusal));
    bool ok = refused || (built && compile_pool_submit(asked->contest->pool, built, at_rank->gpu.compute_capability,
                                                       asked->kernels, err));
    plan_free(built);
    return ok;
}

bool contest_submit(const contest *contest, const config *config, compile_batch *kernels, error *refusal, error *err) {
    const problem *problem = &contest->problem;
    refusal->code = ERROR_NONE;
    return plans_agree(problem, config, &problem->family->steps, err) &&
           ranks_visit(problem, submit_rank, &(submission){contest, config, kernels, refusal}, err);
}

bool contest_await(const contest *contest, const compile_batch *kernels, error *err) {
    bool ok = true;
    while (ok && !compile_batch_is_settled(kernels)) {
        ok = compile_pool_advance(contest->pool, -1, err);
    }
    return ok;
}

trial contest_new_trial(const contest *contest, const config *config, const digest *variant) {
    return (trial){.shape = contest->problem.shape, .config = *config, .l2 = contest->options->l2, .variant = *variant};
}

void trial_take_compile_failure(trial *trial, const compile_job *failure) {
    trial->outcome = failure->outcome;
    trial->timing = (timing){.disturbed = failure->is_transient};
    string_copy(trial->detail, sizeof trial->detail, failure->detail);
}

void trial_take_result(trial *trial, const measure_result *result, size_t position) {
    trial->outcome = result->outcome;
    trial->timing = result->outcome == OUTCOME_OK ? result->each[position].timing : (timing){0};
    trial->timing.disturbed |= result->is_blameless || (result->outcome == OUTCOME_OVER_LIMIT && result->disturbed);
    trial->registers = result->each[position].registers;
    trial->spill_bytes = result->each[position].spill_bytes;
    string_copy(trial->detail, sizeof trial->detail, result->detail);
}
