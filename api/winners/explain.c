#include "api/winners/explain.h"

#include <math.h>
#include <stdlib.h>

#include "api/winners/influence.h"
#include "api/winners/range_maps.h"
#include "base/map.h"
#include "db/lookup/shipped.h"
#include "db/store/listings.h"
#include "db/store/trials.h"
#include "db/store/winners.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/plan/describe.h"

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
static bool add_parameters(const family *family, const timed_configs *trials, json_t *list, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && trials->count > 1 && i < family->parameter_count; i++) {
        const parameter *parameter = &family->parameters[i];
        value_record *records = calloc(parameter->value_count, sizeof *records);
        double share = 0;
        ok = records ? influence_of_parameter(trials, i, parameter->value_count, records, &share, err)
                     : error_out_of_memory(err);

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

/* The latest trial of each configuration. */
typedef struct {
    timed_configs latest;
    map by_config;
    arena arena;
} trial_collector;

static bool collect_trial(const trial *trial, void *context, error *err) {
    trial_collector *trials = context;
    timed_config *entry = map_get(&trials->by_config, &trial->config, sizeof trial->config);
    if (!entry) {
        TRY(entry = arena_new(&trials->arena, timed_config, 1, err));
        TRY(map_put(&trials->by_config, &trial->config, sizeof trial->config, entry, err));
        TRY(array_push(&trials->latest, entry, err));
    }
    *entry = (timed_config){trial->config, trial->outcome == OUTCOME_OK ? trial->timing.time_us : INFINITY};
    return true;
}

static json_t *describe(store *store, const problem *problem, l2_state l2, const winner *won, error *err) {
    const family *family = problem->family;
    json_t *profile = winners_load_profile(store, won->decision_id, err);
    json_t *parameters = json_array();
    trial_collector trials = {0};
    json_t *result = NULL;

    if (profile && trials_visit(store, problem, l2, &won->environment, collect_trial, &trials, err) &&
        add_parameters(family, &trials.latest, parameters, err)) {
        /* clang-format off */
        result = json_pack("{ss ss so so so sf sO? sO? so sO? sI sO}",
                           "family", family->name,
                           "gpu", problem->gpu.name,
                           "shape", shape_to_json(family, &problem->shape),
                           "config", config_to_json(family, &won->config),
                           "time_us", won->timing.time_us > 0 ? json_real(won->timing.time_us) : json_null(),
                           "spread_us", won->timing.spread_us,
                           "roofline", json_object_get(profile, "roofline"),
                           "kernels", json_object_get(profile, "kernels"),
                           "steps", steps_to_json(problem, won, json_object_get(profile, "step_times_us")),
                           "lacks", json_object_get(profile, "lacks"),
                           "trials", (json_int_t)trials.latest.count,
                           "parameters", parameters);
        /* clang-format on */
        if (!result) {
            error_out_of_memory(err);
        }
    }
    free(trials.latest.items);
    map_free(&trials.by_config);
    arena_free(&trials.arena);
    json_decref(parameters);
    json_decref(profile);
    return result;
}

static bool fail_untuned(const problem *problem, error *err) {
    return error_set(err, ERROR_NOT_FOUND, "%s has no winner on the %s; `tuner tune` finds one", problem->family->name,
                     problem->gpu.name);
}

/* An imported family lists no shapes of its own, so only the database knows one. */
static bool choose_shape(store *store, const winner_selector *selector, problem *problem, error *err) {
    const family *family = problem->family;
    winner won = {0};
    if (family->shape_count > 0) {
        problem->shape = family->shapes[0];
        TRY(winners_get_over(store, problem, selector->l2, selector->link, &won, err));
    }
    if (won.exists) {
        return true;
    }

    listing_filter filter = {.family = family, .gpu = &problem->gpu, .l2 = selector->l2, .link = selector->link};
    json_t *first = listings_winners(store, &filter, 0, 1, err);
    const json_t *stored = json_object_get(json_array_get(first, 0), "shape");
    bool ok = first && (stored ? shape_from_json(family, stored, &problem->shape, err) : fail_untuned(problem, err));
    json_decref(first);
    return ok;
}

static bool find_winner(store *store, const winner_selector *selector, problem *problem, winner *won, error *err) {
    TRY(!selector->shape || selector_parse_shape(problem->family, selector, &problem->shape, err));
    TRY(selector_find_gpu(store, selector, &problem->gpu, err));
    TRY(selector->shape || choose_shape(store, selector, problem, err));
    TRY(winners_get_over(store, problem, selector->l2, selector->link, won, err));
    return won->exists || fail_untuned(problem, err) || shape_blame(problem->family, &problem->shape, err);
}

/* `gpu` is the database's model that the selector means, if it means one. Only then does the database's error stand. */
static json_t *explain_shipped(const family *family, winner_selector selector, gpu_model *gpu, error *err) {
    error why;
    if (gpu->name[0]) {
        selector.gpu = gpu->name;
        selector.sm_count = gpu->sm_count;
        selector.whole_name = true;
    }

    problem problem = {.family = family};
    winner won;
    store *shipped = shipped_open(&why);
    bool is_found = shipped && find_winner(shipped, &selector, &problem, &won, &why) &&
                    (winner_variant_holds(&won, family) || fail_untuned(&problem, &why));
    json_t *facts = is_found ? describe(shipped, &problem, selector.l2, &won, err) : NULL;
    store_close(shipped);
    if (!is_found && !gpu->name[0] && (problem.gpu.name[0] || !selector.gpu)) {
        *err = why;
    }
    *gpu = problem.gpu;
    return facts;
}

static json_t *explain_one(store *store, const winner_selector *selector, problem *problem, error *err) {
    const family *family = problem->family;
    winner won;
    if (find_winner(store, selector, problem, &won, err)) {
        return describe(store, problem, selector->l2, &won, err);
    }
    bool is_untuned = err->code == ERROR_NOT_FOUND || (err->code == ERROR_USAGE && selector->whole_name);
    return is_untuned && shipped_covers(family->name) ? explain_shipped(family, *selector, &problem->gpu, err) : NULL;
}

json_t *explain_winner(store *store, const family *family, const winner_selector *selector, error *err) {
    problem problem = {.family = family};
    json_t *facts = explain_one(store, selector, &problem, err);
    if (!facts || selector->shape) {
        return facts;
    }
    json_t *ranges = range_maps(store, family, &problem.gpu, selector, err);
    if (ranges && (json_object_set_new(facts, "ranges", ranges) == 0 || error_out_of_memory(err))) {
        return facts;
    }
    json_decref(facts);
    return NULL;
}
