#include "db/store/merge_policy.h"

#include "kernels/model/config.h"

static int credit(const winner *winner, const family *family) {
    bool verified = winner->verified && winner_variant_holds(winner, family);
    return 2 * verified + winner->newest_environment;
}

static bool can_be_served(const winner *winner, const family *family) {
    error why;
    return winner->exists && !winner->failing &&
           problem_allows(&(problem){family, winner->shape, winner->gpu}, &winner->config, &why);
}

bool merge_prefers_challenger(const winner *challenger, const winner *incumbent, const family *family) {
    if (incumbent->decision_id == 0) {
        return true;
    }
    bool later = challenger->decided_at > incumbent->decided_at;
    bool is_news = later && (challenger->newest_environment || !incumbent->newest_environment);
    bool keeps_pin = challenger->pinned && challenger->kind == DECISION_RETIMED;
    if (incumbent->exists && incumbent->pinned) {
        return keeps_pin && is_news && config_equal(&challenger->config, &incumbent->config);
    }
    if (keeps_pin && incumbent->kind == DECISION_UNPINNED) {
        return false; /* It was timed by a host that had not heard of the unpinning. */
    }

    bool same_variant = digest_equal(&challenger->variant, &incumbent->variant) &&
                        config_equal(&challenger->config, &incumbent->config);
    if (!can_be_served(challenger, family)) {
        return challenger->kind == DECISION_FAILED && same_variant && is_news;
    }
    if (!can_be_served(incumbent, family)) {
        return true;
    }

    int lead = credit(challenger, family) - credit(incumbent, family);
    if (lead != 0) {
        return lead > 0;
    }
    if (challenger->interconnect != incumbent->interconnect) {
        return false; /* Times over different links do not compare. */
    }
    if (same_variant && (later ? challenger->kind != DECISION_WON : incumbent->kind != DECISION_WON)) {
        return later;
    }
    return challenger->timing.time_us < incumbent->timing.time_us;
}
