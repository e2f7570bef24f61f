#include "db/store/listings.h"

#include "base/chars.h"
#include "db/store/entities.h"
#include "db/store/keys.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"
#include "db/store/winners.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

json_t *listings_gpus(store *store, int64_t skipped, int64_t limit, error *err) {
    return sql_list(store,
                    SQL("SELECT name, sm_count, compute_capability, shared_memory_limit, "
                        "nullif(gb_per_s, 0) AS gb_per_s, nullif(tflop_per_s, 0) AS tflop_per_s, "
                        "(SELECT json_object('fingerprint', environment, 'nvrtc', nvrtc, 'driver', driver, "
                        "'method', method) FROM runs WHERE gpu_id = gpus.id AND environment = gpus.environment "
                        "AND environment != '' LIMIT 1) AS 'environment:json' FROM gpus ORDER BY name, sm_count "
                        "LIMIT ? OFFSET ?",
                        value_int(limit), value_int(skipped)),
                    err);
}

static json_t *positive_or_null(double number) {
    json_t *node = number > 0 ? json_real(number) : NULL;
    return node ? node : json_null();
}

static json_t *winner_to_json(const family *family, const winner *winner, int64_t id, json_t *profile) {
    bool holds = winner_variant_holds(winner, family);
    work work = problem_work(&(problem){family, winner->shape, winner->gpu});
    double time_us = winner->timing.time_us;
    /* clang-format off */
    return json_pack("{sI so si so so sf sf sb so so so sb sb sb ss so}",
                     "id", (json_int_t)id,
                     "gpu", json_string_nocheck(winner->gpu.name),
                     "sm_count", winner->gpu.sm_count,
                     "shape", shape_to_json(family, &winner->shape),
                     "config", config_to_json(family, &winner->config),
                     "time_us", time_us,
                     "spread_us", winner->timing.spread_us,
                     "disturbed", winner->timing.disturbed,
                     "default_time_us", positive_or_null(winner->default_time_us),
                     "gb_per_s", positive_or_null(work.bytes / time_us / 1e3),
                     "tflop_per_s", positive_or_null(work.flops / time_us / 1e6),
                     "verified", winner->verified && holds,
                     "stale", !winner->newest_environment || !holds,
                     "pinned", winner->pinned,
                     "at", timestamp_format(winner->decided_at).text,
                     "profile", profile);
    /* clang-format on */
}

static bool add_winner(store *store, const listing_filter *filter, const rows *rows, json_t *list, error *err) {
    problem problem = {.family = filter->family, .gpu = row_gpu(rows, 2)};
    winner winner = {0};
    TRY(!key_to_shape(filter->family, row_string(rows, 1), &problem.shape) ||
        winners_get(store, &problem, filter->l2, &winner, err));
    if (!winner.exists) {
        return true;
    }
    json_t *profile = winners_load_profile(store, winner.decision_id, err);
    TRY(profile);
    return json_array_append_new(list, winner_to_json(filter->family, &winner, row_integer(rows, 0), profile)) == 0 ||
           error_out_of_memory(err);
}

/* The id is of the problem, not of the decision, so a winner that changes between two pages is listed once. */
json_t *listings_winners(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err) {
    text shape = {0};
    if (filter->shape) {
        key_of_shape(filter->family, filter->shape, &shape);
    }
    json_t *list = json_array();
    bool ok = text_check(&shape, err) && (list || error_out_of_memory(err));

    rows rows = sql_rows(store,
                         SQL("SELECT problem_id, shape, gpus.name, sm_count, compute_capability, shared_memory_limit "
                             "FROM winners CROSS JOIN problems ON problems.id = problem_id "
                             "CROSS JOIN gpus ON gpus.id = gpu_id WHERE problem_id > ?1 AND l2 = ?2 "
                             "AND family_id = (SELECT id FROM families WHERE name = ?3) "
                             "AND (?4 IS NULL OR (gpus.name = ?4 AND sm_count = ?5)) AND (?6 IS NULL OR shape = ?6) "
                             "ORDER BY problem_id",
                             value_int(after), value_string(l2_state_names[filter->l2]),
                             value_string(filter->family->name), value_string(filter->gpu ? filter->gpu->name : NULL),
                             value_int(filter->gpu ? filter->gpu->sm_count : 0), value_string(shape.data)),
                         err);
    while (ok && json_array_size(list) < (size_t)limit && rows_next(&rows)) {
        ok = add_winner(store, filter, &rows, list, err);
    }
    ok = rows_close(&rows) && ok;
    text_free(&shape);
    if (!ok) {
        json_decref(list);
    }
    return ok ? list : NULL;
}

/* Binds ?1 family, ?2 GPU, ?3 SM count, ?4 shape, ?5 L2, ?6 outcome, ?7 since, ?8 after and ?9 limit. */
static json_t *list_filtered(store *store, const char *source, const listing_filter *filter, int64_t after,
                             int64_t limit, error *err) {
    text shape = {0};
    if (filter->shape) {
        key_of_shape(filter->family, filter->shape, &shape);
    }
    const value arguments[] = {
        value_string(filter->family ? filter->family->name : NULL),
        value_string(filter->gpu ? filter->gpu->name : NULL),
        value_int(filter->gpu ? filter->gpu->sm_count : 0),
        value_string(shape.data),
        value_string(l2_state_names[filter->l2]),
        value_string(filter->outcome),
        value_int(filter->since),
        value_int(after),
        value_int(limit),
    };
    json_t *list = text_check(&shape, err) ? sql_list(store, (sql){source, arguments, COUNT_OF(arguments)}, err) : NULL;
    text_free(&shape);
    return list;
}

#define WITH_CHOSEN                                                                                                    \
    "WITH chosen AS MATERIALIZED (SELECT problems.id AS problem_id, families.name AS family, gpus.name AS gpu, "       \
    "sm_count, shape FROM problems JOIN families ON families.id = family_id JOIN gpus ON gpus.id = gpu_id "            \
    "WHERE (?1 IS NULL OR families.name = ?1) AND (?2 IS NULL OR (gpus.name = ?2 AND sm_count = ?3)) "                 \
    "AND (?4 IS NULL OR shape = ?4)) "

json_t *listings_trials(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err) {
    return list_filtered(store,
                         WITH_CHOSEN
                         "SELECT trials.id, gpu, sm_count, shape AS 'shape:json', config AS 'config:json', outcome, "
                         "nullif(time_us, 0) AS time_us, spread_us, samples, disturbed AS 'disturbed:bool', registers, "
                         "spill_bytes, detail, runs.uid AS run, strategy, at AS 'at:time' "
                         "FROM trials JOIN chosen USING (problem_id) JOIN runs ON runs.id = run_id WHERE trials.id IN ("
                         "  SELECT id FROM chosen CROSS JOIN trials USING (problem_id) WHERE l2 = ?5 AND id > ?8"
                         "  AND (?6 IS NULL OR outcome = ?6) AND (?7 = 0 OR at >= ?7) ORDER BY id LIMIT ?9"
                         ") ORDER BY trials.id",
                         filter, after, limit, err);
}

json_t *listings_history(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err) {
    return list_filtered(store,
                         WITH_CHOSEN
                         "SELECT this.id, family, gpu, sm_count, shape AS 'shape:json', this.kind, "
                         "this.config AS 'config:json', nullif(this.time_us, 0) AS time_us, this.spread_us, "
                         "this.verified AS 'verified:bool', this.adopted AS 'adopted:bool', this.at AS 'at:time', "
                         "earlier.config AS 'previous_config:json', nullif(earlier.time_us, 0) AS previous_time_us, "
                         "nvrtc, driver, card_uuid FROM chosen JOIN decisions AS this USING (problem_id) "
                         "JOIN runs ON runs.id = this.run_id LEFT JOIN decisions AS earlier ON earlier.id = ("
                         "  SELECT id FROM decisions WHERE problem_id = this.problem_id AND l2 = ?5 AND at < this.at"
                         "  AND adopted ORDER BY at DESC LIMIT 1"
                         ") WHERE this.l2 = ?5 AND this.at >= ?7 "
                         "AND (?8 = 0 OR (this.at, this.id) < (SELECT at, id FROM decisions WHERE id = ?8)) "
                         "ORDER BY this.at DESC, this.id DESC LIMIT ?9",
                         filter, after, limit, err);
}
