#include "api/c/rank_binding.h"

#include "base/chars.h"
#include "base/json_text.h"
#include "kernels/model/ranks.h"

bool rank_binding_has_option(const char *name) {
    return string_equal(name, "rank") || string_equal(name, "counts");
}

static bool take_rank(rank_binding *binding, value given) {
    binding->has_rank = given.kind == VALUE_INT && given.integer >= 0 && given.integer < FAMILY_MAX_RANKS;
    binding->rank = binding->has_rank ? (int)given.integer : 0;
    return binding->has_rank;
}

/* In "(3)" the brackets make no list, but can mean nothing else. */
static bool take_counts(rank_binding *binding, value given) {
    const value *items = given.kind == VALUE_LIST ? given.items : &given;
    binding->count_total = given.kind == VALUE_LIST ? given.count : 1;
    bool ok = binding->count_total >= 1 && binding->count_total <= FAMILY_MAX_RANKS;
    for (size_t i = 0; ok && i < binding->count_total; i++) {
        ok = items[i].kind == VALUE_INT;
        binding->counts[i] = items[i].integer;
    }
    return ok;
}

bool rank_binding_set_option(rank_binding *binding, const char *name, const char *typed, error *err) {
    bool is_rank = string_equal(name, "rank");
    arena memory = {0};
    bindings none = {0};
    value given;
    const expr *parsed = expr_parse(typed, NULL, &memory, err);
    bool ok = parsed && expr_evaluate(parsed, &none, &memory, &given, err) &&
              (is_rank ? take_rank : take_counts)(binding, given);
    arena_free(&memory);
    return ok || error_set(err, ERROR_INVALID, "%s must be %s, not \"%s\"", name,
                           is_rank ? "a number from 0" : "one number for each rank, such as (3,0,2)", typed);
}

bool rank_binding_view(const rank_binding *binding, const family *family, const shape *shape, rank_view *result,
                       error *err) {
    int world = ranks_world(family, shape);
    if ((world > 1 && !binding->has_rank) || binding->rank >= world) {
        return error_set(err, ERROR_INVALID, "the option rank must be given, from 0 to %d", world - 1);
    }
    if (binding->count_total > 0 && !family->ranks.counts) {
        return error_set(err, ERROR_INVALID, "its manifest has no counts");
    }

    result->family = family_at_rank(family, binding->rank);
    for (size_t i = 0; i < binding->count_total; i++) {
        result->counts[i] = value_int(binding->counts[i]);
    }
    if (binding->count_total > 0) {
        result->family.ranks.given_counts = value_list(result->counts, (uint32_t)binding->count_total);
    }
    return true;
}

void rank_binding_append_json(const plan *plan, text *out) {
    const nccl_settings *nccl = &plan->nccl;
    if (plan->world > 1) {
        text_printf(out, ",\"rank\":%d,\"nccl\":", plan->rank);
        text_take_json(out, json_pack("{si si ss ss}", "min_ctas", nccl->min_ctas, "max_ctas", nccl->max_ctas,
                                      "protocol", nccl->protocol[0] ? nccl->protocol : "auto", "algorithm",
                                      nccl->algorithm[0] ? nccl->algorithm : "auto"));
    }
}
