/* Gets a winner its profile. A winner stands without one, so nothing that goes wrong here fails the run. */
#include "db/store/runs.h"
#include "tuner/tuning/contest.h"
#include "tuner/tuning/portrait.h"

/* The incumbent's, if it still speaks for the winner. */
static json_t *inherit(const contest *contest, const trial *won) {
    const winner *incumbent = &contest->incumbent;
    digest here = environment_fingerprint(measurer_environment(contest->measurer));
    if (!incumbent->exists || !digest_equal(&incumbent->variant, &won->variant) ||
        !digest_equal(&incumbent->environment, &here)) {
        return NULL;
    }

    error ignored;
    json_t *earlier = winners_load_profile(contest->run->store, incumbent->decision_id, &ignored);
    if (json_is_object(earlier)) {
        return earlier;
    }
    json_decref(earlier);
    return NULL;
}

static json_t *measure(const contest *contest, trial *won, error *err) {
    measure_request request = {MEASURE_PROFILE, won->shape, won->l2, {won->config}, .count = 1};
    measure_result result;
    if (!measurer_submit(contest->measurer, &request, err) || !measurer_wait(contest->measurer, &result, err)) {
        return NULL;
    }
    if (result.outcome == OUTCOME_WRONG) {
        trial_take_result(won, &result, 0);
    }
    if (result.outcome != OUTCOME_OK) {
        error_set(err, ERROR_DEVICE, "%s", result.detail);
        return NULL;
    }

    const profile *found = measurer_profile(contest->measurer);
    plan *built = plan_build(&contest->problem, &won->config, &contest->problem.family->steps, err);
    bool ok = built && run_set_roofline(contest->run, found->roofline.gb_per_s, found->roofline.tflop_per_s, err);
    json_t *portrait = ok ? portrait_of(found, &contest->problem, built, won->timing.time_us) : NULL;
    if (ok && !portrait) {
        error_out_of_memory(err);
    }
    plan_free(built);
    return portrait;
}

json_t *contest_examine(contest *contest, trial *won) {
    json_t *portrait = inherit(contest, won);
    bool complete = portrait && !json_object_get(portrait, "lacks");
    if (complete || contest->options->no_profile || *contest->options->stop) {
        return portrait;
    }
    json_decref(portrait);

    error problem = {0};
    portrait = measure(contest, won, &problem);
    const char *lacks = portrait ? json_string_value(json_object_get(portrait, "lacks")) : problem.message;
    if (lacks && won->outcome == OUTCOME_OK && !*contest->lack_was_noticed) {
        *contest->lack_was_noticed = true;
        error_set(&problem, ERROR_UNAVAILABLE, "the winner's profile is incomplete: %s", lacks);
        contest->options->on_notice(contest->options->context, problem.message);
    }
    return portrait;
}
