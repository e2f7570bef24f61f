#include "tuner/tuning/shape_run.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "db/store/trials.h"
#include "kernels/model/config.h"
#include "kernels/model/ranks.h"
#include "kernels/plan/agreement.h"
#include "kernels/plan/limits.h"

enum {
    MOST_REMARKS_ALIKE = 3
};

bool shape_run_record(shape_run *shape_run, const trial *trial, error *err) {
    bool is_transient = trial->outcome != OUTCOME_OK && trial->timing.disturbed;
    return (is_transient || trials_add(shape_run->run, trial, err)) && trial_cache_put(&shape_run->trials, trial, err);
}

bool shape_run_disqualify(shape_run *shape_run, const trial *failed, error *err) {
    trial twin = *failed;
    bool ok = true;
    for (size_t i = 0; ok && i < shape_run->trials.entries.count; i++) {
        const cached_trial *entry = shape_run->trials.entries.items[i];
        twin.config = entry->config;
        ok = !digest_equal(&entry->variant, &failed->variant) || shape_run_record(shape_run, &twin, err);
    }
    return ok;
}

bool shape_run_requires(const shape_run *shape_run, const config *config) {
    bool is_required = shape_run->incumbent.exists && config_equal(config, &shape_run->incumbent.config);
    for (size_t i = 0; shape_run->sample && i < shape_run->sample->config_count; i++) {
        is_required |= config_equal(config, &shape_run->sample->configs[i]);
    }
    return is_required;
}

remark *shape_run_remark(shape_run *shape_run, remark_kind kind, const config *config, const char *detail) {
    tuning_report *report = shape_run->report;
    size_t alike = 0;
    bool is_repeat = false;
    for (size_t i = 0; i < report->remark_count; i++) {
        const remark *earlier = &report->remarks[i];
        alike += earlier->kind == kind;
        is_repeat |= earlier->kind == kind && string_equal(earlier->detail, detail) &&
                     (!config || config_equal(&earlier->config, config));
    }
    if (is_repeat || alike == MOST_REMARKS_ALIKE || report->remark_count == TUNING_MAX_REMARKS) {
        return NULL;
    }

    remark *added = &report->remarks[report->remark_count++];
    *added = (remark){.kind = kind, .shape = shape_run->problem.shape, .outcome = OUTCOME_WRONG};
    if (config) {
        added->config = *config;
    }
    string_copy(added->detail, sizeof added->detail, detail);
    return added;
}

const cached_trial *shape_run_fastest(const shape_run *shape_run, bool (*wanted)(const cached_trial *, const void *),
                                      const void *context) {
    const cached_trial *fastest = NULL;
    for (size_t i = 0; i < shape_run->trials.entries.count; i++) {
        const cached_trial *entry = shape_run->trials.entries.items[i];
        if (entry->outcome == OUTCOME_OK && (!fastest || entry->timing.time_us < fastest->timing.time_us) &&
            (!wanted || wanted(entry, context))) {
            fastest = entry;
        }
    }
    return fastest;
}

bool shape_run_compile(const shape_run *shape_run, plan *const *plans, size_t count, const compile_job **failure,
                       error *err) {
    compile_batch batch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = compile_pool_submit(shape_run->pool, plans[i], shape_run->problem.gpu.compute_capability, &batch, err);
    }
    ok = ok && shape_run_await(shape_run, &batch, err);
    *failure = compile_batch_failure(&batch);
    free(batch.items);
    return ok;
}

typedef struct {
    const shape_run *shape_run;
    const config *config;
    compile_batch *kernels;
    error *refusal;
} submission;

static bool submit_rank(const problem *at_rank, void *context, error *err) {
    const submission *asked = context;
    plan *built = plan_build(at_rank, asked->config, &at_rank->family->steps, err);
    bool refused =
        built && (asked->refusal->code != ERROR_NONE || !plan_check_limits(built, &at_rank->gpu, asked->refusal));
    bool ok = refused || (built && compile_pool_submit(asked->shape_run->pool, built, at_rank->gpu.compute_capability,
                                                       asked->kernels, err));
    plan_free(built);
    return ok;
}

bool shape_run_submit(const shape_run *shape_run, const config *config, compile_batch *kernels, error *refusal,
                      error *err) {
    const problem *problem = &shape_run->problem;
    refusal->code = ERROR_NONE;
    return plans_agree(problem, config, &problem->family->steps, err) &&
           ranks_visit(problem, submit_rank, &(submission){shape_run, config, kernels, refusal}, err);
}

bool shape_run_await(const shape_run *shape_run, const compile_batch *kernels, error *err) {
    bool ok = true;
    while (ok && !compile_batch_is_settled(kernels)) {
        ok = compile_pool_advance(shape_run->pool, -1, err);
    }
    return ok;
}

trial shape_run_new_trial(const shape_run *shape_run, const config *config, const digest *variant) {
    return (trial){
        .shape = shape_run->problem.shape, .config = *config, .l2 = shape_run->options->l2, .variant = *variant};
}

void trial_take_compile_failure(trial *trial, const compile_job *failure) {
    trial->outcome = failure->outcome;
    trial->timing = (timing){.disturbed = failure->is_transient};
    string_copy(trial->detail, sizeof trial->detail, failure->detail);
}

void trial_take_result(trial *trial, const measure_result *result, size_t position) {
    trial->outcome = result->outcome;
    trial->timing = result->outcome == OUTCOME_OK ? result->each[position].timing : (timing){0};
    bool lacked_memory = result->is_crowded && strstr(result->detail, "out of memory");
    trial->timing.disturbed |=
        result->is_blameless || (result->outcome == OUTCOME_OVER_LIMIT && (result->disturbed || lacked_memory));
    trial->registers = result->each[position].registers;
    trial->spill_bytes = result->each[position].spill_bytes;
    string_copy(trial->detail, sizeof trial->detail, result->detail);
}
