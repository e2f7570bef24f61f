#include "tuner/tuning/contest.h"

#include <stdlib.h>

#include "base/chars.h"
#include "db/store/trials.h"

bool contest_record(contest *contest, const trial *trial, error *err) {
    bool crowded_out = trial->outcome != OUTCOME_OK && trial->timing.disturbed;
    return (crowded_out || trials_add(contest->run, trial, err)) && ledger_put(&contest->ledger, trial, err);
}

bool contest_disqualify(contest *contest, const trial *failed, error *err) {
    trial twin = *failed;
    bool ok = true;
    for (size_t i = 0; ok && i < contest->ledger.entries.count; i++) {
        const ledger_entry *entry = contest->ledger.entries.items[i];
        twin.config = entry->config;
        ok = !digest_equal(&entry->variant, &failed->variant) || contest_record(contest, &twin, err);
    }
    return ok;
}

bool contest_compile(const contest *contest, plan *const *plans, size_t count, const compile_job **failure,
                     error *err) {
    compile_batch batch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = compile_pool_submit(contest->pool, plans[i], contest->problem.gpu.compute_capability, &batch, err);
    }
    while (ok && !compile_batch_is_settled(&batch)) {
        ok = compile_pool_advance(contest->pool, -1, err);
    }
    *failure = compile_batch_failure(&batch);
    free(batch.items);
    return ok;
}

trial contest_new_trial(const contest *contest, const config *config, const digest *variant) {
    return (trial){.shape = contest->problem.shape, .config = *config, .l2 = contest->options->l2, .variant = *variant};
}

void trial_take_result(trial *trial, const measure_result *result, size_t position) {
    trial->outcome = result->outcome;
    trial->timing = result->outcome == OUTCOME_OK ? result->each[position].timing : (timing){0};
    trial->timing.disturbed |= result->outcome == OUTCOME_OVER_LIMIT && result->disturbed;
    trial->registers = result->each[position].registers;
    trial->spill_bytes = result->each[position].spill_bytes;
    string_copy(trial->detail, sizeof trial->detail, result->detail);
}
