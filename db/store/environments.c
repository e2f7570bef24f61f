#include "db/store/environments.h"

#include <ctype.h>
#include <string.h>

#include "base/chars.h"
#include "db/store/selection.h"
#include "db/store/sql.h"

/* A claim, with what a run in its environment has recorded. */
typedef struct {
    environment_claim claim;
    bool has_run;
    environment versions;
} versioned_claim;

bool environments_add_claim(store *store, const environment_claim *claim, error *err) {
    return sql_run(store,
                   SQL("INSERT INTO claims VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", value_int(claim->gpu_id),
                       value_int(claim->since), value_bool(claim->used_here), value_string(claim->fingerprint.hex),
                       value_string(claim->replaces.hex)),
                   err);
}

/* The date moves only when the environment does, and then past that of a machine whose clock runs ahead. */
bool environments_adopt(store *store, int64_t gpu_id, const environment *here, int64_t now, error *err) {
    environment_claim claim = {.gpu_id = gpu_id, .fingerprint = environment_fingerprint(here), .used_here = true};
    rows rows =
        sql_rows(store,
                 SQL("SELECT iif(environment = ?2, environment_since, "
                     "  max(?4, coalesce((SELECT max(since) + 1 FROM claims WHERE gpu_id = ?1), 0))), "
                     "(SELECT nullif(environment, ?2) FROM runs WHERE gpu_id = ?1 AND card_uuid = ?3 "
                     "  AND environment != '' ORDER BY started_at DESC LIMIT 1) FROM gpus WHERE id = ?1",
                     value_int(gpu_id), value_string(claim.fingerprint.hex), value_string(here->uuid), value_int(now)),
                 err);
    if (rows_next(&rows)) {
        claim.since = row_integer(&rows, 0);
        claim.replaces = row_digest(&rows, 1);
    }
    return rows_close(&rows) && environments_add_claim(store, &claim, err) && environments_update(store, gpu_id, err);
}

/* Without NVML a driver is called "CUDA 13.0", which does not compare with "580.65.06". */
static int compare_versions(const char *a, const char *b) {
    return !isdigit((unsigned char)a[0]) == !isdigit((unsigned char)b[0]) ? strverscmp(a, b) : 0;
}

/* Each of two environments lags the other when one has the older driver, and the other the older NVRTC. */
static bool lags(const environment *a, const environment *b) {
    int driver = compare_versions(a->driver, b->driver);
    int nvrtc = compare_versions(a->nvrtc, b->nvrtc);
    bool coarser = a->method == TIMING_EVENTS && b->method == TIMING_CUPTI;
    return driver < 0 || nvrtc < 0 || (driver == 0 && nvrtc == 0 && coarser);
}

static bool takes_over(const versioned_claim *later, const versioned_claim *holder) {
    const digest *held = &holder->claim.fingerprint;
    if (!held->hex[0] || later->claim.used_here || digest_equal(&later->claim.replaces, held)) {
        return true;
    }
    return later->has_run && !(holder->has_run && lags(&later->versions, &holder->versions));
}

static versioned_claim read_claim(const rows *rows, int64_t gpu_id) {
    versioned_claim result = {
        .claim = {gpu_id, row_digest(rows, 0), row_integer(rows, 1), row_digest(rows, 2), row_int(rows, 3) != 0},
        .has_run = row_integer(rows, 4) != 0,
        .versions.method = row_int(rows, 5) ? TIMING_CUPTI : TIMING_EVENTS,
    };
    string_copy(result.versions.driver, sizeof result.versions.driver, row_string(rows, 6));
    string_copy(result.versions.nvrtc, sizeof result.versions.nvrtc, row_string(rows, 7));
    return result;
}

static bool find_newest(store *store, int64_t gpu_id, environment_claim *result, error *err) {
    rows rows =
        sql_rows(store,
                 SQL("SELECT claims.environment, since, replaces, used_here, runs.id, method = ?2, driver, nvrtc "
                     "FROM claims LEFT JOIN runs ON runs.id = (SELECT id FROM runs "
                     "  WHERE gpu_id = ?1 AND environment = claims.environment LIMIT 1) "
                     "WHERE claims.gpu_id = ?1 ORDER BY since, used_here, claims.environment, replaces",
                     value_int(gpu_id), value_string(timing_method_names[TIMING_CUPTI])),
                 err);
    versioned_claim holder = {0};
    while (rows_next(&rows)) {
        versioned_claim later = read_claim(&rows, gpu_id);
        if (digest_equal(&later.claim.fingerprint, &holder.claim.fingerprint)) {
            later.claim.replaces = later.claim.replaces.hex[0] ? later.claim.replaces : holder.claim.replaces;
            holder = later;
        } else if (takes_over(&later, &holder)) {
            holder = later;
        }
    }
    *result = holder.claim;
    return rows_close(&rows);
}

bool environments_update(store *store, int64_t gpu_id, error *err) {
    environment_claim newest;
    TRY(find_newest(store, gpu_id, &newest, err));

    value gpu = value_int(gpu_id);
    value fingerprint = value_string(newest.fingerprint.hex);
    int64_t has_changed = 0;
    TRY(sql_integer(store, SQL("SELECT environment != ?2 FROM gpus WHERE id = ?1", gpu, fingerprint), &has_changed,
                    err));
    TRY(sql_run(store,
                SQL("UPDATE gpus SET environment = ?2, environment_since = ?3, environment_replaces = ?4 WHERE id = ?1",
                    gpu, fingerprint, value_int(newest.since), value_string(newest.replaces.hex)),
                err));
    return !has_changed || selection_update_gpu(store, gpu_id, err);
}
