#include "db/store/listings.h"

#include "base/chars.h"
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

static const char *link_name(interconnect link) {
    return link == INTERCONNECT_NONE ? NULL : interconnect_names[link];
}

static json_t *winner_to_json(const family *family, const winner *winner, int64_t id, json_t *profile) {
    bool holds = winner_variant_holds(winner, family);
    work work = problem_work(&(problem){family, winner->shape, winner->gpu});
    double time_us = winner->timing.time_us;
    /* clang-format off */
    return json_pack("{sI so si so so sf sf sb so so so sb sb sb ss ss? ss so}",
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
                     "interconnect", link_name(winner->interconnect),
                     "revision", winner->revision.hex,
                     "profile", profile);
    /* clang-format on */
}

/* ?1 family, ?2 GPU, ?3 SM count, ?4 shape, ?5 L2, ?6 outcome, ?7 since, ?8 after, ?9 link and ?10 limit. */
typedef struct {
    value values[10];
    text shape;
} filter_arguments;

static bool bind_filter(const listing_filter *filter, int64_t after, int64_t limit, filter_arguments *result,
                        error *err) {
    text shape = {0};
    if (filter->shape) {
        key_of_shape(filter->family, filter->shape, &shape);
    }
    *result = (filter_arguments){
        {
            value_string(filter->family ? filter->family->name : NULL),
            value_string(filter->gpu ? filter->gpu->name : NULL),
            value_int(filter->gpu ? filter->gpu->sm_count : 0),
            value_string(shape.data),
            value_string(l2_state_names[filter->l2]),
            value_string(filter->outcome),
            value_int(filter->since),
            value_int(after),
            value_string(link_name(filter->link)),
            value_int(limit),
        },
        shape,
    };
    return text_check(&shape, err);
}

/* Each query walks its own table in the order of its pages, so a page costs the same however long the list is. */
#define JOIN_PROBLEM                                                                                                   \
    "CROSS JOIN problems ON problems.id = this.problem_id CROSS JOIN families ON families.id = problems.family_id "    \
    "CROSS JOIN gpus ON gpus.id = problems.gpu_id "
#define IS_CHOSEN                                                                                                      \
    "(?1 IS NULL OR families.name = ?1) AND (?2 IS NULL OR (gpus.name = ?2 AND sm_count = ?3)) "                       \
    "AND (?4 IS NULL OR shape = ?4) AND this.l2 = ?5 "

static bool add_winner(store *store, const family *family, const rows *rows, json_t *list, error *err) {
    winner winner;
    TRY(winners_load(store, family, row_integer(rows, 1), &winner, err));
    if (!winner.exists) {
        return true;
    }
    json_t *profile = winners_load_profile(store, winner.decision_id, err);
    TRY(profile);
    return json_array_append_new(list, winner_to_json(family, &winner, row_integer(rows, 0), profile)) == 0 ||
           error_out_of_memory(err);
}

/* The id stands for the problem and the link, not the decision, so a winner that changes between pages comes once. */
json_t *listings_winners(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err) {
    static const char source[] =
        "SELECT 8 * problem_id + CASE interconnect WHEN 'host' THEN 1 WHEN 'none' THEN 2 WHEN 'nvlink' THEN 3 "
        "WHEN 'pcie' THEN 4 ELSE 5 END AS place, decision_id FROM winners AS this " JOIN_PROBLEM
        "WHERE problem_id >= ?8 / 8 AND place > ?8 AND " IS_CHOSEN
        "AND (?9 IS NULL OR interconnect = ?9) ORDER BY problem_id, this.l2, interconnect";
    filter_arguments arguments;
    json_t *list = json_array();
    bool ok = bind_filter(filter, after, limit, &arguments, err) && (list || error_out_of_memory(err));

    /* No LIMIT, since some rows hold no winner. */
    rows rows = sql_rows(store, (sql){source, arguments.values, COUNT_OF(arguments.values) - 1}, err);
    while (ok && json_array_size(list) < (size_t)limit && rows_next(&rows)) {
        ok = add_winner(store, filter->family, &rows, list, err);
    }
    ok = rows_close(&rows) && ok;
    text_free(&arguments.shape);
    if (!ok) {
        json_decref(list);
    }
    return ok ? list : NULL;
}

static json_t *list_filtered(store *store, const char *source, const listing_filter *filter, int64_t after,
                             int64_t limit, error *err) {
    filter_arguments arguments;
    bool ok = bind_filter(filter, after, limit, &arguments, err);
    json_t *list = ok ? sql_list(store, (sql){source, arguments.values, COUNT_OF(arguments.values)}, err) : NULL;
    text_free(&arguments.shape);
    return list;
}

#define SELECT_TRIALS(condition)                                                                                       \
    "SELECT this.id, gpus.name AS gpu, sm_count, shape AS 'shape:json', config AS 'config:json', outcome, "            \
    "nullif(time_us, 0) AS time_us, spread_us, samples, disturbed AS 'disturbed:bool', registers, spill_bytes, "       \
    "detail, runs.uid AS run, strategy, at AS 'at:time' FROM trials AS this " JOIN_PROBLEM                             \
    "CROSS JOIN runs ON runs.id = run_id WHERE this.id > ?8 AND " IS_CHOSEN condition                                  \
    "AND (?6 IS NULL OR outcome = ?6) AND (?7 = 0 OR at >= ?7) ORDER BY this.id LIMIT ?10"

/* One shape has few of all trials, and an index finds them. */
json_t *listings_trials(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err) {
    const char *source = filter->shape
                             ? SELECT_TRIALS("AND this.problem_id IN (SELECT id FROM problems WHERE shape = ?4) ")
                             : SELECT_TRIALS("");
    return list_filtered(store, source, filter, after, limit, err);
}

json_t *listings_history(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err) {
    static const char source[] =
        "SELECT this.id, families.name AS family, gpus.name AS gpu, sm_count, shape AS 'shape:json', this.kind, "
        "this.config AS 'config:json', nullif(this.time_us, 0) AS time_us, this.spread_us, "
        "this.verified AS 'verified:bool', this.adopted AS 'adopted:bool', this.at AS 'at:time', "
        "earlier.config AS 'previous_config:json', nullif(earlier.time_us, 0) AS previous_time_us, nvrtc, driver, "
        "card_uuid, nullif(this.interconnect, 'none') AS interconnect, revisions.digest AS revision, "
        "this.other_code AS 'other_code:bool' FROM decisions AS this " JOIN_PROBLEM
        "CROSS JOIN runs ON runs.id = this.run_id CROSS JOIN revisions ON revisions.id = revision_id "
        "LEFT JOIN decisions AS earlier ON earlier.id = ("
        "  SELECT id FROM decisions WHERE problem_id = this.problem_id AND l2 = ?5 AND at < this.at"
        "  AND interconnect = this.interconnect AND other_code = this.other_code AND adopted ORDER BY at DESC LIMIT 1"
        ") WHERE " IS_CHOSEN "AND (?9 IS NULL OR this.interconnect = ?9) "
        "AND this.at BETWEEN ?7 AND iif(?8 = 0, 9e18, (SELECT at FROM decisions WHERE id = ?8)) "
        "AND (?8 = 0 OR (this.at, this.id) < (SELECT at, id FROM decisions WHERE id = ?8)) "
        "ORDER BY this.at DESC, this.id DESC LIMIT ?10";
    return list_filtered(store, source, filter, after, limit, err);
}
