/* Gathers all that is stored about one winner. explanation.c words it. */
#include <math.h>
#include <stdlib.h>

#include "db/store/trials.h"
#include "db/store/winners.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/plan/describe.h"
#include "tuner/cli/explanation.h"
#include "tuner/cli/members.h"
#include "tuner/cli/stored.h"
#include "tuner/cli/target.h"
#include "tuner/tuning/influence.h"

/* Each step's time beside its description, if the family still gives the plan that was profiled. */
static json_t *steps_to_json(const problem *problem, const winner *won, const json_t *times) {
    json_t *steps = json_array();
    error ignored;
    plan *built = winner_variant_holds(won, problem->family)
                      ? plan_build(problem, &won->config, &problem->family->steps, &ignored)
                      : NULL;
    for (size_t i = 0; built && i < built->steps.count && i < json_array_size(times); i++) {
        text line = {0};
        plan_describe_step(built, i, &line);
        json_array_append_new(steps,
                              json_pack("{ss sO}", "step", text_string(&line), "time_us", json_array_get(times, i)));
        text_free(&line);
    }
    plan_free(built);
    return steps;
}

static json_t *parameter_to_json(const parameter *parameter, const value_record *records, double share) {
    json_t *values = json_array();
    for (size_t i = 0; i < parameter->value_count; i++) {
        if (records[i].trials > 0) {
            json_array_append_new(values,
                                  json_pack("{so sI so}", "value", value_to_json(parameter->values[i]), "trials",
                                            (json_int_t)records[i].trials, "best_us",
                                            records[i].passed > 0 ? json_real(records[i].best_us) : json_null()));
        }
    }
    return json_pack("{ss sf so}", "name", parameter->name, "share", round(1000 * share) / 1000, "values", values);
}

/* The most influential first. */
static bool add_parameters(const family *family, const trial_cache *trials, json_t *list, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && trials->entries.count > 1 && i < family->parameter_count; i++) {
        const parameter *parameter = &family->parameters[i];
        value_record *records = calloc(parameter->value_count, sizeof *records);
        double share = 0;
        ok = records ? influence_of(trials, i, parameter->value_count, records, &share, err) : error_out_of_memory(err);

        size_t place = 0;
        while (place < json_array_size(list) &&
               json_real_value(json_object_get(json_array_get(list, place), "share")) >= share) {
            place++;
        }
        ok = ok && (json_array_insert_new(list, place, parameter_to_json(parameter, records, share)) == 0 ||
                    error_out_of_memory(err));
        free(records);
    }
    return ok;
}

static bool keep_trial(const trial *trial, void *context, error *err) {
    return trial_cache_put(context, trial, err);
}

static json_t *gather(store *store, const problem *problem, l2_state l2, const winner *won, error *err) {
    const family *family = problem->family;
    json_t *profile = winners_load_profile(store, won->decision_id, err);
    json_t *parameters = json_array();
    trial_cache trials = {0};
    json_t *result = NULL;

    if (profile && trials_visit(store, problem, l2, &won->environment, keep_trial, &trials, err) &&
        add_parameters(family, &trials, parameters, err)) {
        result = json_pack(
            "{ss ss so so so sf sO? sO? so sO? sI sO}", "family", family->name, "gpu", problem->gpu.name, "shape",
            shape_to_json(family, &problem->shape), "config", config_to_json(family, &won->config), "time_us",
            positive_or_null(won->timing.time_us), "spread_us", won->timing.spread_us, "roofline",
            json_object_get(profile, "roofline"), "kernels", json_object_get(profile, "kernels"), "steps",
            steps_to_json(problem, won, json_object_get(profile, "step_times_us")), "lacks",
            json_object_get(profile, "lacks"), "trials", (json_int_t)trials.entries.count, "parameters", parameters);
        if (!result) {
            error_out_of_memory(err);
        }
    }
    trial_cache_free(&trials);
    json_decref(parameters);
    json_decref(profile);
    return result;
}

static bool explain(const arguments *arguments, store *store, const family *family, error *err) {
    const char *typed = argument_value(arguments, "shape");
    l2_state l2 = argument_given(arguments, "warm") ? L2_WARM : L2_COLD;
    problem asked = {family, target_first_shape(family), {"", 0, 0, 0}};
    winner won;
    if ((typed && !shape_parse(family, typed, &asked.shape, err)) || !stored_gpu(arguments, store, &asked.gpu, err) ||
        !winners_get(store, &asked, l2, &won, err)) {
        return false;
    }
    if (!won.exists) {
        error_set(err, ERROR_NOT_FOUND, "%s has no winner on the %s; `tuner tune` finds one", family->name,
                  asked.gpu.name);
        return shape_blame(family, &asked.shape, err);
    }

    json_t *facts = gather(store, &asked, l2, &won, err);
    bool ok = facts && (argument_given(arguments, "json") ? command_print_json(json_incref(facts), err)
                                                          : explanation_print(facts, err));
    json_decref(facts);
    return ok;
}

static bool run_explain(const arguments *arguments, error *err) {
    store *opened = stored_open(arguments, err);
    family *known = opened ? stored_family(opened, argument_value(arguments, NULL), err) : NULL;
    bool ok = known && explain(arguments, opened, known, err);
    family_free(known);
    store_close(opened);
    return ok;
}

static const option options[] = {
    OPTION_SHAPE, OPTIONS_STORED_GPU, {.name = "warm", .help = "the winner that was tuned with --warm"},
    OPTION_DB,    OPTION_JSON,        {0},
};

const command explain_command = {
    .name = "explain",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show where a winner's time goes, and which parameters matter",
    .options = options,
    .run = run_explain,
};
