#include "db/store/jobs.h"

#include "base/json_text.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"

#define SELECT_JOB                                                                                                     \
    "SELECT id, state, request AS 'request:json', device, progress, created_at AS 'created_at:time', "                 \
    "started_at AS 'started_at:time', finished_at AS 'finished_at:time'"

bool jobs_add(store *store, const json_t *request, int64_t *id, error *err) {
    text json = {0};
    text_append_json(&json, request);
    bool ok = text_check(&json, err) &&
              sql_integer(store,
                          SQL("INSERT INTO jobs (request, state, created_at) SELECT ?, 'queued', ? "
                              "WHERE (SELECT count(*) FROM jobs WHERE state = 'queued') < ? RETURNING id",
                              value_string(json.data), value_int(timestamp_now()), value_int(JOBS_MAX_QUEUED)),
                          id, err);
    text_free(&json);
    return ok && (*id != 0 || error_set(err, ERROR_UNAVAILABLE, "%d jobs are waiting, which is the limit; try later",
                                        JOBS_MAX_QUEUED));
}

json_t *jobs_get(store *store, int64_t id, error *err) {
    return sql_one(store, SQL(SELECT_JOB ", log, result AS 'result:json' FROM jobs WHERE id = ?", value_int(id)), "job",
                   err);
}

json_t *jobs_list(store *store, int64_t after, int64_t limit, error *err) {
    return sql_list(store,
                    SQL(SELECT_JOB " FROM jobs WHERE ?1 = 0 OR id < ?1 ORDER BY id DESC LIMIT ?2", value_int(after),
                        value_int(limit)),
                    err);
}

bool jobs_count(store *store, const char *state, int64_t *count, error *err) {
    return sql_integer(store, SQL("SELECT count(*) FROM jobs WHERE state = ?", value_string(state)), count, err);
}

bool jobs_cancel(store *store, int64_t id, error *err) {
    return sql_run(store,
                   SQL("UPDATE jobs SET state = iif(state = 'queued', 'cancelled', 'cancelling'), "
                       "finished_at = iif(state = 'queued', ?, NULL) WHERE id = ? AND state IN ('queued', 'running')",
                       value_int(timestamp_now()), value_int(id)),
                   err);
}

/* Here and below, looking first keeps an idle server from taking the write lock. */
bool jobs_recover(store *store, error *err) {
    int64_t found = 0;
    TRY(sql_integer(store, SQL_PLAIN("SELECT 1 FROM jobs WHERE state IN ('running', 'cancelling')"), &found, err));
    return !found ||
           sql_run(store,
                   SQL("UPDATE jobs SET "
                       "state = CASE WHEN state = 'cancelling' THEN 'cancelled' WHEN attempts >= ?1 THEN 'failed' "
                       "ELSE 'queued' END, finished_at = iif(state = 'cancelling' OR attempts >= ?1, ?2, NULL), "
                       "progress = 'the server died while this job ran', device = NULL "
                       "WHERE state IN ('running', 'cancelling')",
                       value_int(JOBS_MAX_ATTEMPTS), value_int(timestamp_now())),
                   err);
}

bool jobs_claim(store *store, job_devices devices, int64_t *id, error *err) {
    TRY(sql_integer(
        store,
        SQL("SELECT iif(ranks <= ?2, id, 0) FROM (SELECT id, coalesce(json_extract(request, '$.ranks'), 1) "
            "AS ranks FROM jobs WHERE state = 'queued' AND coalesce(json_extract(request, '$.gpu'), ?1) = ?1"
            ") WHERE ranks <= ?3 ORDER BY id LIMIT 1",
            value_string(devices.gpu_name), value_int(devices.free_count), value_int(devices.most_count)),
        id, err));
    return *id == 0 || sql_integer(store,
                                   SQL("UPDATE jobs SET state = 'running', attempts = attempts + 1, device = ?, "
                                       "started_at = ? WHERE id = ? AND state = 'queued' RETURNING id",
                                       value_int(devices.device), value_int(timestamp_now()), value_int(*id)),
                                   id, err);
}

bool jobs_is_running(store *store, int64_t id, bool *running, error *err) {
    int64_t found = 0;
    bool ok = sql_integer(store, SQL("SELECT state = 'running' FROM jobs WHERE id = ?", value_int(id)), &found, err);
    *running = found != 0;
    return ok;
}

bool jobs_note(store *store, int64_t id, const char *progress, const char *log, error *err) {
    return sql_run(store,
                   SQL("UPDATE jobs SET progress = ?, log = ? WHERE id = ? AND state IN ('running', 'cancelling')",
                       value_string(progress), value_string(log), value_int(id)),
                   err);
}

bool jobs_end(store *store, int64_t id, job_ending ending, const json_t *result, error *err) {
    static const char *const states[] = {
        [JOB_SUCCEEDED] = "done", [JOB_FAILED] = "failed", [JOB_INTERRUPTED] = "queued"};
    text json = {0};
    if (result) {
        text_append_json(&json, result);
    }
    bool ok =
        text_check(&json, err) &&
        sql_run(store,
                SQL("UPDATE jobs SET state = iif(state = 'cancelling', 'cancelled', ?1), result = ?2, "
                    "finished_at = iif(state = 'running' AND ?1 = 'queued', NULL, ?3), "
                    "attempts = attempts - (?1 = 'queued') WHERE id = ?4 AND state IN ('running', 'cancelling')",
                    value_string(states[ending]), value_string(json.data), value_int(timestamp_now()), value_int(id)),
                err);
    text_free(&json);
    return ok;
}
