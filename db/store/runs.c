#include "db/store/runs.h"

#include <sys/random.h>

#include "db/store/entities.h"
#include "db/store/environments.h"
#include "db/store/records.h"
#include "db/store/timestamp.h"

/*
 * What this machine uses now is the newest, even beside results from a machine whose clock runs ahead. What was
 * already the newest keeps its date, so that a machine which was left behind does not pass for news elsewhere.
 */
static bool adopt_revision(run *run, int64_t now, error *err) {
    int64_t adopted_at = 0;
    return sql_integer(run->store,
                       SQL("SELECT iif(digest = ?, adopted_at, max(adopted_at + 1, ?)) FROM current_revisions "
                           "WHERE family = ?",
                           value_string(run->family->revision_id.hex), value_int(now), value_string(run->family->name)),
                       &adopted_at, err) &&
           entities_put_revision(run->store, run->family, adopted_at ? adopted_at : now, &run->family_id, err);
}

static bool add_run(run *run, const run_record *record, error *err) {
    return adopt_revision(run, record->started_at, err) &&
           entities_put_gpu(run->store, &record->environment.gpu, &run->gpu_id, err) &&
           environments_adopt(run->store, run->gpu_id, &record->environment, record->started_at, err) &&
           records_add_run(run, record, err);
}

bool run_begin(store *store, const family *family, const environment *environment, const char *strategy, uint64_t seed,
               run *result, error *err) {
    unsigned char random[16];
    if (getrandom(random, sizeof random, 0) != sizeof random) {
        return error_set_errno(err, "cannot draw a name for the run");
    }

    run_record record = {
        .uid = digest_of(random, sizeof random),
        .environment = *environment,
        .fingerprint = environment_fingerprint(environment),
        .strategy = strategy,
        .seed = seed,
        .started_at = timestamp_now(),
    };
    *result = (run){.store = store, .family = family};
    return store_begin(store, STORE_WRITE, err) && store_end(store, add_run(result, &record, err), err);
}

bool run_finish(const run *run, error *err) {
    return sql_run(run->store,
                   SQL("UPDATE runs SET finished_at = ? WHERE id = ?", value_int(timestamp_now()), value_int(run->id)),
                   err);
}

bool run_set_roofline(const run *run, double gb_per_s, double tflop_per_s, error *err) {
    return sql_run(run->store,
                   SQL("UPDATE gpus SET gb_per_s = ?, tflop_per_s = ? WHERE id = ?", value_float(gb_per_s),
                       value_float(tflop_per_s), value_int(run->gpu_id)),
                   err);
}
