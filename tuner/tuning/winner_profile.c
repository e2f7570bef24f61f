/* Gets a winner its profile. A winner stands without one, so nothing that goes wrong here fails the run. */
#include "db/store/runs.h"
#include "tuner/tuning/profile_json.h"
#include "tuner/tuning/shape_run.h"

/* The incumbent's, if it still speaks for the winner. */
static json_t *incumbents_profile(const shape_run *shape_run, const trial *won) {
    const winner *incumbent = &shape_run->incumbent;
    digest here = environment_fingerprint(measurer_environment(shape_run->measurer));
    if (!incumbent->exists || !digest_equal(&incumbent->variant, &won->variant) ||
        !digest_equal(&incumbent->environment, &here)) {
        return NULL;
    }

    error ignored;
    json_t *earlier = winners_load_profile(shape_run->run->store, incumbent->decision_id, &ignored);
    if (json_is_object(earlier)) {
        return earlier;
    }
    json_decref(earlier);
    return NULL;
}

static json_t *measure(const shape_run *shape_run, trial *won, error *err) {
    measure_request request = {MEASURE_PROFILE, won->shape, won->l2, {won->config}, .count = 1};
    measure_result result;
    if (!measurer_submit(shape_run->measurer, &request, err) || !measurer_wait(shape_run->measurer, &result, err)) {
        return NULL;
    }
    if (result.outcome == OUTCOME_WRONG) {
        trial_take_result(won, &result, 0);
    }
    if (result.outcome != OUTCOME_OK) {
        error_set(err, ERROR_DEVICE, "%s", result.detail);
        return NULL;
    }

    const profile *found = measurer_profile(shape_run->measurer);
    plan *built = plan_build(&shape_run->problem, &won->config, &shape_run->problem.family->steps, err);
    bool ok = built && run_set_roofline(shape_run->run, found->roofline.gb_per_s, found->roofline.tflop_per_s, err);
    json_t *stored = ok ? profile_json(found, &shape_run->problem, built, won->timing.time_us) : NULL;
    if (ok && !stored) {
        error_out_of_memory(err);
    }
    plan_free(built);
    return stored;
}

json_t *shape_run_profile(shape_run *shape_run, trial *won) {
    json_t *stored = incumbents_profile(shape_run, won);
    bool complete = stored && !json_object_get(stored, "lacks");
    if (complete || shape_run->sample || shape_run->options->no_profile || *shape_run->options->stop) {
        return stored;
    }
    json_decref(stored);

    error problem = {0};
    stored = measure(shape_run, won, &problem);
    const char *lacks = stored ? json_string_value(json_object_get(stored, "lacks")) : problem.message;
    if (lacks && won->outcome == OUTCOME_OK && !*shape_run->lack_was_noticed) {
        *shape_run->lack_was_noticed = true;
        error_set(&problem, ERROR_UNAVAILABLE, "the winner's profile is incomplete: %s", lacks);
        shape_run->options->on_notice(shape_run->options->context, problem.message);
    }
    return stored;
}
