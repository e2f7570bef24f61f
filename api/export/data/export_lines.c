/* The JSON Lines format of docs/database.md. Records are sorted by what they hold, never by a row's id. */
#include "api/export/data/export_data.h"
#include "base/chars.h"
#include "base/json_text.h"
#include "db/import/import.h"
#include "db/store/entities.h"

/*
 * Binds ?1 the families' names, ?2 the GPUs' ids, ?3 whether trials are wanted, ?4 since when. Without trials, the only
 * history is what other code has decided while the current revision was there: that code is still in use.
 */
#define WITH_CHOSEN                                                                                                    \
    "WITH chosen_families AS (SELECT * FROM families WHERE name IN (SELECT value FROM json_each(?1))), "               \
    "chosen_gpus AS (SELECT * FROM gpus WHERE id IN (SELECT value FROM json_each(?2))), "                              \
    "chosen AS MATERIALIZED (SELECT problems.id AS problem_id, chosen_families.name AS family, "                       \
    "  chosen_gpus.name AS gpu, sm_count, shape FROM problems JOIN chosen_families ON chosen_families.id = family_id"  \
    "  JOIN chosen_gpus ON chosen_gpus.id = gpu_id), "                                                                 \
    "chosen_verdicts AS (SELECT * FROM chosen JOIN verdicts USING (problem_id) WHERE outcome != 'ok' OR EXISTS ("      \
    "  SELECT 1 FROM verdicts AS failure WHERE failure.problem_id = verdicts.problem_id"                               \
    "  AND failure.config = verdicts.config AND failure.outcome != 'ok')), "                                           \
    "chosen_trials AS NOT MATERIALIZED (SELECT * FROM chosen JOIN trials USING (problem_id) WHERE ?3 AND at >= ?4), "  \
    "chosen_decisions AS (SELECT *, id IN (SELECT decision_id FROM winners) AS in_force"                               \
    "  FROM chosen JOIN decisions USING (problem_id) WHERE in_force OR (at >= ?4 AND (?3 OR (other_code"               \
    "  AND at >= (SELECT adopted_at FROM current_revisions WHERE current_revisions.family = chosen.family))))), "      \
    "chosen_times AS (SELECT * FROM chosen JOIN cross_times USING (problem_id) WHERE at >= ?4 AND revision_id IN ("    \
    "  SELECT id FROM current_revisions UNION SELECT revision_id FROM chosen_decisions JOIN runs ON runs.id = "        \
    "run_id)), "                                                                                                       \
    "chosen_ranges AS (SELECT * FROM latest_ranges WHERE at >= ?4 AND gpu_id IN (SELECT id FROM chosen_gpus)"          \
    "  AND revision_id IN (SELECT revision_id FROM chosen_times UNION SELECT id FROM current_revisions)"               \
    "  AND family_id IN (SELECT id FROM chosen_families)), "                                                           \
    "chosen_runs AS (SELECT * FROM runs WHERE id IN (SELECT run_id FROM chosen_verdicts"                               \
    "  UNION SELECT run_id FROM chosen_times UNION SELECT run_id FROM chosen_ranges"                                   \
    "  UNION SELECT run_id FROM chosen_trials UNION SELECT run_id FROM chosen_decisions)) "

#define SUBJECT "runs.uid AS run, shape AS 'shape:json', config AS 'config:json', variant, "
#define TIMING "time_us, spread_us, samples, disturbed AS 'disturbed:bool', "

static const char *const queries[] = {
    /* A model without an SM count comes after its namesakes, or the first of them would be taken for it. */
    WITH_CHOSEN "SELECT 'gpu' AS type, name, sm_count, compute_capability, shared_memory_limit, environment, "
                "environment_since AS 'environment_since:time', environment_replaces, gb_per_s, tflop_per_s "
                "FROM chosen_gpus ORDER BY name, sm_count = 0, sm_count",

    WITH_CHOSEN "SELECT 'revision' AS type, name AS family, digest AS id, adopted_at AS 'adopted_at:time', "
                "is_current AS 'current:bool', nullif(chosen_at, 0) AS 'chosen_at:time', content "
                "FROM revisions JOIN chosen_families ON chosen_families.id = family_id WHERE revisions.id IN "
                "(SELECT id FROM current_revisions UNION SELECT revision_id FROM chosen_runs) "
                "ORDER BY name, adopted_at, digest",

    WITH_CHOSEN "SELECT 'succession' AS type, name AS family, revision, replaces "
                "FROM successions JOIN chosen_families ON chosen_families.id = family_id ORDER BY 2, 3, 4",

    WITH_CHOSEN
    "SELECT 'run' AS type, uid AS id, digest AS revision, name AS gpu, sm_count, run.environment, nvrtc, "
    "driver, method, card_uuid, sm_clock_mhz, memory_clock_mhz, power_limit_w, interconnect, strategy, seed, checkout, "
    "started_at AS 'started_at:time', finished_at AS 'finished_at:time' FROM chosen_runs AS run "
    "JOIN revisions ON revisions.id = revision_id JOIN gpus ON gpus.id = gpu_id ORDER BY started_at, uid",

    WITH_CHOSEN "SELECT 'trial' AS type, " SUBJECT "sequence, l2, outcome, " TIMING "registers, spill_bytes, detail, "
                "at AS 'at:time' FROM chosen_trials JOIN runs ON runs.id = run_id ORDER BY at, uid, sequence",

    WITH_CHOSEN "SELECT iif(outcome = 'ok', 'pass', 'failure') AS type, " SUBJECT
                "outcome, at AS 'at:time' FROM chosen_verdicts "
                "JOIN runs ON runs.id = run_id ORDER BY family, gpu, sm_count, shape, config, variant, outcome",

    WITH_CHOSEN "SELECT iif(in_force, 'winner', 'decision') AS type, " SUBJECT "l2, kind, " TIMING "default_time_us, "
                "verified AS 'verified:bool', pinned AS 'pinned:bool', adopted AS 'adopted:bool', "
                "nullif(replaces_at, 0) AS 'replaces_at:time', decided_under, evidence AS 'evidence:json', profile AS "
                "'profile:json', at AS 'at:time' FROM chosen_decisions JOIN "
                "runs ON runs.id = run_id "
                "ORDER BY family, gpu, sm_count, shape, l2, at, uid",

    WITH_CHOSEN "SELECT 'config' AS type, uid AS run, number, config AS 'config:json' FROM timed_configs "
                "JOIN runs ON runs.id = run_id WHERE run_id IN (SELECT run_id FROM chosen_times) ORDER BY uid, number",

    WITH_CHOSEN "SELECT 'times' AS type, uid AS run, shape AS 'shape:json', l2, times_ns AS 'times_ns:json', "
                "searched AS 'searched:bool', at AS 'at:time' FROM chosen_times JOIN runs ON runs.id = run_id "
                "ORDER BY family, gpu, sm_count, shape, l2, at, uid",

    WITH_CHOSEN "SELECT 'range' AS type, uid AS run, bounds AS 'range:json', l2, held_out AS 'held_out:json', "
                "at AS 'at:time' FROM chosen_ranges JOIN runs ON runs.id = run_id ORDER BY uid, l2, bounds",

    /* A report speaks of every family, so it goes only where they all do. */
    WITH_CHOSEN "SELECT 'report' AS type, at AS 'at:time', body AS 'body:json' FROM reports WHERE ?3 AND at >= ?4 "
                "AND (SELECT count(*) FROM chosen_families) = (SELECT count(*) FROM families) ORDER BY at, uid",
};

/* Releases the record. */
static bool put_record(json_t *record, text *line, FILE *out, error *err) {
    text_truncate(line, 0);
    text_take_json(line, record);
    text_append(line, "\n");
    return export_put(line, out, err);
}

static bool put_records(const export_selection *selection, const char *families, const char *gpu_ids, FILE *out,
                        error *err) {
    const value arguments[] = {value_string(families), value_string(gpu_ids), value_bool(selection->request->trials),
                               value_int(selection->request->since)};
    text line = {0};
    json_int_t count = 0;
    bool ok = put_record(json_pack("{s:s, s:i}", "type", "tuner", "format", LINES_FORMAT), &line, out, err);

    for (size_t i = 0; ok && i < COUNT_OF(queries); i++) {
        rows rows = sql_rows(selection->store, (sql){queries[i], arguments, COUNT_OF(arguments)}, err);
        for (; ok && rows_next(&rows); count++) {
            json_t *record = row_json(&rows);
            ok = record && put_record(record, &line, out, err);
        }
        ok = rows_close(&rows) && ok;
    }

    ok = ok && put_record(json_pack("{s:s, s:I}", "type", "end", "records", count), &line, out, err);
    text_free(&line);
    return ok;
}

static bool append_gpu_ids(const export_selection *selection, text *ids, error *err) {
    bool ok = true;
    text_append(ids, "[");
    for (size_t i = 0; ok && i < selection->gpus.count; i++) {
        int64_t id = 0;
        ok = entities_find_gpu(selection->store, &selection->gpus.items[i], &id, err);
        text_append(ids, i > 0 ? "," : "");
        text_append_json_integer(ids, id);
    }
    text_append(ids, "]");
    return ok && text_check(ids, err);
}

bool export_write_lines(const export_selection *selection, FILE *out, error *err) {
    text families = {0};
    text gpu_ids = {0};
    text_append_json_strings(&families, selection->families.names, selection->families.count);

    bool ok = text_check(&families, err) && append_gpu_ids(selection, &gpu_ids, err) &&
              put_records(selection, families.data, gpu_ids.data, out, err);
    text_free(&families);
    text_free(&gpu_ids);
    return ok;
}
