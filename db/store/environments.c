#include "db/store/environments.h"

#include <ctype.h>
#include <string.h>

#include "base/chars.h"
#include "db/store/sql.h"

/* A claim, with what a run in its environment has recorded. */
typedef struct {
    environment_claim claim;
    bool used_here;
    bool has_run;
    environment versions;
} contender;

/* The date moves only when the environment does, and then past that of a machine whose clock runs ahead. */
bool environments_adopt(store *store, int64_t gpu_id, const environment *here, int64_t now, error *err) {
    digest fingerprint = environment_fingerprint(here);
    value gpu = value_int(gpu_id);
    value used = value_string(fingerprint.hex);
    return sql_run(store,
                   SQL("UPDATE gpus SET environment = ?2, environment_since = max(environment_since + 1, ?3), "
                       "environment_replaces = '' WHERE id = ?1 AND environment != ?2",
                       gpu, used, value_int(now)),
                   err) &&
           sql_run(store,
                   SQL("UPDATE gpus SET environment_used_here = 1, environment_replaces = coalesce(("
                       "  SELECT nullif(environment, ?2) FROM runs WHERE gpu_id = ?1 AND card_uuid = ?3"
                       "  AND environment != '' ORDER BY started_at DESC LIMIT 1"
                       "), environment_replaces) WHERE id = ?1",
                       gpu, used, value_string(here->uuid)),
                   err);
}

static bool load_versions(store *store, contender *contender, error *err) {
    environment *versions = &contender->versions;
    rows rows =
        sql_rows(store,
                 SQL("SELECT driver, nvrtc, method = ? FROM runs WHERE environment = ? LIMIT 1",
                     value_string(timing_method_names[TIMING_CUPTI]), value_string(contender->claim.fingerprint.hex)),
                 err);
    contender->has_run = rows_next(&rows);
    if (contender->has_run) {
        string_copy(versions->driver, sizeof versions->driver, row_string(&rows, 0));
        string_copy(versions->nvrtc, sizeof versions->nvrtc, row_string(&rows, 1));
        versions->method = row_int(&rows, 2) ? TIMING_CUPTI : TIMING_EVENTS;
    }
    return rows_close(&rows);
}

static bool load_holder(store *store, int64_t gpu_id, contender *result, error *err) {
    rows rows = sql_rows(store,
                         SQL("SELECT environment, environment_since, environment_replaces, environment_used_here "
                             "FROM gpus WHERE id = ?",
                             value_int(gpu_id)),
                         err);
    if (rows_next(&rows)) {
        result->claim =
            (environment_claim){gpu_id, row_digest(&rows, 0), row_integer(&rows, 1), row_digest(&rows, 2), false};
        result->used_here = row_int(&rows, 3) != 0;
    }
    return rows_close(&rows);
}

/* Without NVML a driver is called "CUDA 13.0", which does not compare with "580.65.06". */
static int compare_versions(const char *a, const char *b) {
    return !isdigit((unsigned char)a[0]) == !isdigit((unsigned char)b[0]) ? strverscmp(a, b) : 0;
}

/* Each of two environments lags the other when one has the older driver, and the other the older NVRTC. */
static bool lags(const contender *first, const contender *second) {
    const environment *a = &first->versions;
    const environment *b = &second->versions;
    int driver = compare_versions(a->driver, b->driver);
    int nvrtc = compare_versions(a->nvrtc, b->nvrtc);
    bool coarser = a->method == TIMING_EVENTS && b->method == TIMING_CUPTI;
    return first->has_run && second->has_run && (driver < 0 || nvrtc < 0 || (driver == 0 && nvrtc == 0 && coarser));
}

static bool replaces(const contender *first, const contender *second) {
    return digest_equal(&first->claim.replaces, &second->claim.fingerprint);
}

static bool takes_over(const contender *offered, const contender *holder) {
    bool later = offered->claim.since > holder->claim.since;
    if (!holder->claim.fingerprint.hex[0] || (later && replaces(offered, holder))) {
        return true;
    }
    if (!offered->has_run || lags(offered, holder)) {
        return false;
    }
    return later || (lags(holder, offered) && !holder->used_here && !replaces(holder, offered));
}

static bool weigh(store *store, const environment_claim *claim, error *err) {
    contender offered = {.claim = *claim};
    contender holder = {0};
    if (!load_holder(store, claim->gpu_id, &holder, err)) {
        return false;
    }

    value gpu = value_int(claim->gpu_id);
    value since = value_int(claim->since);
    value replaced = value_string(claim->replaces.hex);
    if (digest_equal(&claim->fingerprint, &holder.claim.fingerprint)) {
        return sql_run(store,
                       SQL("UPDATE gpus SET environment_since = ?2, "
                           "environment_replaces = iif(?3 = '', environment_replaces, ?3) "
                           "WHERE id = ?1 AND environment_since <= ?2",
                           gpu, since, replaced),
                       err);
    }
    return load_versions(store, &offered, err) && load_versions(store, &holder, err) &&
           (!takes_over(&offered, &holder) ||
            sql_run(store,
                    SQL("UPDATE gpus SET environment = ?2, environment_since = ?3, environment_replaces = ?4, "
                        "environment_used_here = 0 WHERE id = ?1",
                        gpu, value_string(claim->fingerprint.hex), since, replaced),
                    err));
}

/* A claim that lost to one holder might beat the next, so it gets no second turn. */
bool environments_offer(store *store, const environment_claim *claim, error *err) {
    int64_t is_new = 0;
    return sql_integer(store,
                       SQL("INSERT INTO claims VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1",
                           value_int(claim->gpu_id), value_string(claim->fingerprint.hex), value_int(claim->since),
                           value_string(claim->replaces.hex), value_bool(claim->with_run)),
                       &is_new, err) &&
           (!is_new || weigh(store, claim, err));
}
