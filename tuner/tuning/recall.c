/* The first stage: tells the search what the database knows, about this problem and about its relatives. */
#include <math.h>
#include <stdlib.h>

#include "base/chars.h"
#include "db/store/trials.h"
#include "kernels/model/shape.h"
#include "kernels/plan/fingerprint.h"
#include "tuner/tuning/contest.h"
#include "tuner/workers/time_limits.h"

enum {
    MAX_RELATIVES = 3
};

/* In the unit of the distance between shapes, which is the logarithm of their ratio. */
static const double other_gpu_distance = 1;
static const double other_architecture_distance = 2;
static const double other_choice_distance = 3;

typedef struct {
    winner winner;
    double distance;
} relative;

typedef struct {
    const contest *contest;
    ARRAY(relative) found;
} relatives;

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

static bool add_relative(const winner *other, void *context, error *err) {
    relatives *all = context;
    relative found = {*other, distance_to(&all->contest->problem, other)};
    return !other->exists || found.distance == 0 || array_push(&all->found, found, err);
}

static int compare_distances(const void *a, const void *b) {
    double left = ((const relative *)a)->distance;
    double right = ((const relative *)b)->distance;
    return (left > right) - (left < right);
}

static bool add_observation(const trial *trial, void *context, error *err) {
    observation seen = {trial->config, trial->outcome == OUTCOME_OK ? trial->timing.time_us : INFINITY};
    return array_push((observation_list *)context, seen, err);
}

static bool add_prior(const contest *contest, const winner *other, error *err) {
    problem theirs = {contest->problem.family, other->shape, other->gpu};
    observation_list seen = {0};
    bool ok = trials_visit(contest->run->store, &theirs, contest->options->l2, &other->environment, add_observation,
                           &seen, err) &&
              (seen.count > 0 || array_push(&seen, ((observation){other->config, other->timing.time_us}), err)) &&
              search_add_prior(contest->search, seen.items, seen.count, err);
    free(seen.items);
    return ok;
}

static bool recall_relatives(contest *contest, error *err) {
    relatives all = {.contest = contest};
    bool ok =
        winners_visit(contest->run->store, contest->problem.family, contest->options->l2, add_relative, &all, err);
    if (!all.found.items) {
        return ok;
    }

    qsort(all.found.items, all.found.count, sizeof(relative), compare_distances);
    for (size_t i = 0; ok && i < all.found.count && i < MAX_RELATIVES; i++) {
        ok = add_prior(contest, &all.found.items[i].winner, err);
    }
    for (size_t i = 0; !contest->incumbent.exists && !contest->stand_in.exists && i < all.found.count; i++) {
        contest->stand_in = all.found.items[i].winner;
        contest->stand_in.exists = space_contains(contest->space, &contest->stand_in.config);
    }
    free(all.found.items);
    return ok;
}

static bool may_end_better(const contest *contest, const trial *trial) {
    return (trial->timing.disturbed && !measurer_is_disturbed(contest->measurer)) ||
           time_limit_was_shorter(TIME_LIMIT_COMPILE, contest->options->compile_limit_s, trial) ||
           time_limit_was_shorter(TIME_LIMIT_RUN, contest->options->run_limit_s, trial);
}

/* A stored trial still counts if the variant that it tried is what its configuration gives today. */
static bool keep_if_current(const trial *trial, void *context, error *err) {
    contest *contest = context;
    digest current;
    error ignored;
    bool counts = !may_end_better(contest, trial) && space_contains(contest->space, &trial->config) &&
                  variant_fingerprint(&contest->problem, &trial->config, &current, &ignored) &&
                  digest_equal(&current, &trial->variant);
    return !counts || ledger_put(&contest->ledger, trial, err);
}

static bool recall_trials(contest *contest, error *err) {
    bool ok =
        trials_visit_comparable(contest->run, &contest->problem, contest->options->l2, keep_if_current, contest, err);

    for (size_t i = 0; ok && i < contest->ledger.entries.count; i++) {
        const ledger_entry *entry = contest->ledger.entries.items[i];
        ok = search_report(contest->search, &(observation){entry->config, ledger_entry_time_us(entry)}, err);
    }
    return ok;
}

bool contest_recall(contest *contest, error *err) {
    return winners_get(contest->run->store, &contest->problem, contest->options->l2, &contest->incumbent, err) &&
           recall_relatives(contest, err) && (contest->options->fresh || recall_trials(contest, err));
}
