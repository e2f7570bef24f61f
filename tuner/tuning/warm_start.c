/* The first stage: tells the search what the database knows, about this problem and about its neighbours. */
#include <math.h>
#include <stdlib.h>

#include "base/chars.h"
#include "db/lookup/run_answers.h"
#include "db/lookup/shipped.h"
#include "db/store/trials.h"
#include "kernels/model/shape.h"
#include "kernels/plan/fingerprint.h"
#include "tuner/measure/mismatch.h"
#include "tuner/tuning/shape_run.h"
#include "tuner/workers/time_limits.h"

enum {
    MAX_NEIGHBOURS = 3
};

/* In the unit of the distance between shapes, which is the logarithm of their ratio. */
static const double other_gpu_distance = 1;
static const double other_architecture_distance = 2;
static const double other_choice_distance = 3;

typedef struct {
    winner winner;
    double distance;
} neighbour;

typedef struct {
    const shape_run *shape_run;
    ARRAY(neighbour) found;
} neighbours;

typedef ARRAY(observation) observation_list;

static double distance_to(const problem *problem, const winner *other) {
    double distance = 0;
    for (size_t i = 0; i < problem->family->dimension_count; i++) {
        double ours = (double)problem->shape.values[i];
        double theirs = (double)other->shape.values[i];
        distance += problem->family->dimensions[i].choices ? (ours != theirs) * other_choice_distance
                                                           : fabs(log(fmax(ours, 1) / fmax(theirs, 1)));
    }

    bool same_model = string_equal(problem->gpu.name, other->gpu.name) && problem->gpu.sm_count == other->gpu.sm_count;
    bool same_architecture = problem->gpu.compute_capability == other->gpu.compute_capability;
    return distance + (same_model ? 0 : same_architecture ? other_gpu_distance : other_architecture_distance);
}

static bool add_neighbour(const winner *other, void *context, error *err) {
    neighbours *all = context;
    neighbour found = {*other, distance_to(&all->shape_run->problem, other)};
    return !other->exists || found.distance == 0 || array_push(&all->found, found, err);
}

/* Where the database has no winner, the shipped one of this very problem is the nearest. */
static bool add_shipped(const winner *other, void *context, error *err) {
    neighbours *all = context;
    return array_push(&all->found, ((neighbour){*other, distance_to(&all->shape_run->problem, other)}), err);
}

static int compare_distances(const void *a, const void *b) {
    double left = ((const neighbour *)a)->distance;
    double right = ((const neighbour *)b)->distance;
    return (left > right) - (left < right);
}

static bool add_observation(const trial *trial, void *context, error *err) {
    observation seen = {trial->config, trial->outcome == OUTCOME_OK ? trial->timing.time_us : INFINITY};
    return array_push((observation_list *)context, seen, err);
}

static bool add_prior(const shape_run *shape_run, const winner *other, error *err) {
    problem theirs = {shape_run->problem.family, other->shape, other->gpu};
    observation_list seen = {0};
    bool ok = trials_visit(shape_run->run->store, &theirs, shape_run->options->l2, &other->environment, add_observation,
                           &seen, err) &&
              (seen.count > 0 || array_push(&seen, ((observation){other->config, other->timing.time_us}), err)) &&
              search_add_prior(shape_run->search, seen.items, seen.count, err);
    free(seen.items);
    return ok;
}

static bool load_related(const shape_run *shape_run, error *err) {
    digest here = environment_fingerprint(measurer_environment(shape_run->measurer));
    bool ok = true;
    for (size_t i = 0; ok && shape_run->sample && i < shape_run->sample->related_count; i++) {
        problem theirs = {shape_run->problem.family, shape_run->sample->related[i], shape_run->problem.gpu};
        observation_list seen = {0};
        ok = trials_visit(shape_run->run->store, &theirs, shape_run->options->l2, &here, add_observation, &seen, err) &&
             search_add_prior(shape_run->search, seen.items, seen.count, err);
        free(seen.items);
    }
    return ok;
}

/* Near a tuned range, that is seldom the nearest winner. */
static bool find_served(shape_run *shape_run, error *err) {
    winner *served = &shape_run->nearest_winner;
    problem_answer asked = {.problem = shape_run->problem};
    TRY(answers_for_run(shape_run->run, shape_run->options->l2, &asked, 1, err));
    if (asked.match == TUNER_MATCH_NEAREST_SHAPE || asked.match == TUNER_MATCH_SIMILAR_GPU) {
        *served = (winner){.exists = true, .config = asked.config};
    }
    return true;
}

static bool load_neighbours(shape_run *shape_run, error *err) {
    neighbours all = {.shape_run = shape_run};
    bool ok = winners_visit(shape_run->run->store, shape_run->problem.family, shape_run->options->l2, add_neighbour,
                            &all, err) &&
              shipped_visit(shape_run->problem.family, shape_run->options->l2, add_shipped, &all, err);
    if (!all.found.items) {
        return ok;
    }

    qsort(all.found.items, all.found.count, sizeof(neighbour), compare_distances);
    size_t most = shape_run->sample && shape_run->sample->related_count > 0 ? 1 : MAX_NEIGHBOURS;
    for (size_t i = 0; ok && i < all.found.count && i < most; i++) {
        ok = add_prior(shape_run, &all.found.items[i].winner, err);
    }
    bool needs_nearest = !shape_run->incumbent.exists && !shape_run->sample;
    ok = ok && (!needs_nearest || find_served(shape_run, err));
    for (size_t i = 0; needs_nearest && !shape_run->nearest_winner.exists && i < all.found.count; i++) {
        shape_run->nearest_winner = all.found.items[i].winner;
        shape_run->nearest_winner.exists = problem_allows(&shape_run->problem, &shape_run->nearest_winner.config, NULL);
    }
    free(all.found.items);
    return ok;
}

static bool may_end_better(const shape_run *shape_run, const trial *trial) {
    return (trial->timing.disturbed && !measurer_is_disturbed(shape_run->measurer)) ||
           mismatch_is_outdated(shape_run->problem.family, trial) ||
           time_limit_was_shorter(TIME_LIMIT_COMPILE, shape_run->options->compile_limit_s, trial) ||
           time_limit_was_shorter(TIME_LIMIT_RUN, shape_run->options->run_limit_s, trial);
}

/* A stored trial still counts if the variant that it tried is what its configuration gives today. */
static bool keep_if_current(const trial *trial, void *context, error *err) {
    shape_run *shape_run = context;
    digest current;
    error ignored;
    bool counts = (shape_run->search || shape_run_requires(shape_run, &trial->config)) &&
                  !may_end_better(shape_run, trial) && problem_allows(&shape_run->problem, &trial->config, NULL) &&
                  variant_fingerprint(&shape_run->problem, &trial->config, &current, &ignored) &&
                  digest_equal(&current, &trial->variant);
    return !counts || trial_cache_put(&shape_run->trials, trial, err);
}

static bool load_trials(shape_run *shape_run, error *err) {
    bool ok = trials_visit_comparable(shape_run->run, &shape_run->problem, shape_run->options->l2, keep_if_current,
                                      shape_run, err);

    for (size_t i = 0; ok && shape_run->search && i < shape_run->trials.entries.count; i++) {
        const cached_trial *entry = shape_run->trials.entries.items[i];
        ok = !space_contains(shape_run->space, &entry->config) ||
             search_report(shape_run->search, &(observation){entry->config, cached_trial_time_us(entry)}, err);
    }
    return ok;
}

/* A crash costs a worker at every shape, and such a configuration may not serve a range anyway. */
static bool rule_out(const config *crashed, void *context, error *err) {
    shape_run *shape_run = context;
    TRY(array_push(&shape_run->ruled_out, *crashed, err));
    return !shape_run->search || !space_contains(shape_run->space, crashed) ||
           search_report(shape_run->search, &(observation){*crashed, INFINITY}, err);
}

bool shape_run_warm_start(shape_run *shape_run, error *err) {
    interconnect link = measurer_environment(shape_run->measurer)->interconnect;
    TRY(winners_get_over(shape_run->run->store, &shape_run->problem, shape_run->options->l2, link,
                         &shape_run->incumbent, err));
    TRY(!shape_run->search || (load_related(shape_run, err) && load_neighbours(shape_run, err)));
    TRY(!shape_run->sample || trials_visit_crashed(shape_run->run, rule_out, shape_run, err));
    return shape_run->options->fresh || load_trials(shape_run, err);
}
