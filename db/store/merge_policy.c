#include "db/store/merge_policy.h"

#include "base/chars.h"
#include "kernels/model/config.h"

static bool can_be_served(const winner *winner, const family *family) {
    return winner->exists && !winner->failing &&
           problem_allows(&(problem){family, winner->shape, winner->gpu}, &winner->config, NULL);
}

static int compare_trust(const winner *a, const winner *b) {
    if (a->verified != b->verified) {
        return a->verified - b->verified;
    }
    if (a->evidence.checks_version != b->evidence.checks_version) {
        return a->evidence.checks_version > b->evidence.checks_version ? 1 : -1;
    }
    return a->newest_environment - b->newest_environment;
}

static bool is_better(const merge_candidate *challenger, const merge_candidate *incumbent) {
    if (challenger->objective[0] && string_equal(challenger->objective, incumbent->objective)) {
        return challenger->merit > incumbent->merit;
    }
    double time_us = challenger->decision.timing.time_us;
    return time_us > 0 && time_us < incumbent->decision.timing.time_us;
}

static bool takes_over(const merge_state *state, const merge_candidate *offered, const family *family) {
    const winner *challenger = &offered->decision;
    const winner *incumbent = &state->incumbent.decision;
    if (incumbent->decision_id == 0 || challenger->kind == DECISION_PINNED) {
        return true;
    }

    bool lags = incumbent->newest_environment && !challenger->newest_environment;
    bool same_config = config_equal(&challenger->config, &incumbent->config);
    if (incumbent->exists && incumbent->pinned) {
        return same_config && (challenger->kind == DECISION_UNPINNED || (challenger->pinned && !lags));
    }
    if (challenger->pinned) {
        return !state->was_unpinned; /* Otherwise it was timed by a host that had not heard of the unpinning. */
    }
    if (!lags && offered->replaces_at != 0 && offered->replaces_at == incumbent->decided_at) {
        return true;
    }

    bool same_variant = same_config && digest_equal(&challenger->variant, &incumbent->variant);
    if (!can_be_served(challenger, family)) {
        return challenger->kind == DECISION_FAILED && same_variant && !lags;
    }
    if (!can_be_served(incumbent, family)) {
        return true;
    }
    int trust = compare_trust(challenger, incumbent);
    if (trust != 0) {
        return trust > 0;
    }
    return (same_variant && challenger->kind != DECISION_WON) || is_better(offered, &state->incumbent);
}

bool merge_offer(merge_state *state, const merge_candidate *challenger, const family *family) {
    if (!takes_over(state, challenger, family)) {
        return false;
    }
    state->incumbent = *challenger;
    state->was_unpinned |= challenger->decision.kind == DECISION_UNPINNED;
    return true;
}
