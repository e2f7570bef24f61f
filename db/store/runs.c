#include "db/store/runs.h"

#include <sys/random.h>

#include "db/store/entities.h"
#include "db/store/environments.h"
#include "db/store/records.h"
#include "db/store/revisions.h"
#include "db/store/timestamp.h"

static bool add_run(run *run, const run_record *record, error *err) {
    TRY(revisions_add_tuned(run->store, run->family, &run->family_id, err));
    TRY(entities_put_gpu(run->store, &record->environment.gpu, &run->gpu_id, err));
    TRY(environments_adopt(run->store, run->gpu_id, &record->environment, record->started_at, err));
    return records_add_run(run, record, err);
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
        .checkout = revisions_checkout(family),
        .strategy = strategy,
        .seed = seed,
        .started_at = timestamp_now(),
    };
    *result = (run){.store = store, .family = family};
    return store_begin(store, STORE_WRITE, err) && store_end(store, add_run(result, &record, err), err);
}

static bool check_stored(const run *run, error *err) {
    int64_t is_stored = 0;
    TRY(sql_integer(run->store,
                    SQL("SELECT 1 FROM runs WHERE id = ? AND uid = ?", value_int(run->id), value_string(run->uid.hex)),
                    &is_stored, err));
    return is_stored || error_set(err, ERROR_SYSTEM, "%s was restored from a backup during this run; start it again",
                                  store_path(run->store));
}

bool run_begin_writing(const run *run, error *err) {
    TRY(store_begin(run->store, STORE_WRITE, err));
    return check_stored(run, err) || store_end(run->store, false, err);
}

bool run_finish(const run *run, error *err) {
    sql finish = SQL("UPDATE runs SET finished_at = ? WHERE id = ?", value_int(timestamp_now()), value_int(run->id));
    return run_begin_writing(run, err) && store_end(run->store, sql_run(run->store, finish, err), err);
}

bool run_set_roofline(const run *run, double gb_per_s, double tflop_per_s, error *err) {
    sql update = SQL("UPDATE gpus SET gb_per_s = ?, tflop_per_s = ? WHERE id = ?", value_float(gb_per_s),
                     value_float(tflop_per_s), value_int(run->gpu_id));
    return run_begin_writing(run, err) && store_end(run->store, sql_run(run->store, update, err), err);
}
