#include "db/store/ranges.h"

#include <math.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"
#include "kernels/model/assignments.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"

static json_t *ratio_or_null(const held_out_score *score, double ratio) {
    return score->count > 0 ? json_real(round(1e4 * ratio) / 1e4) : json_null();
}

json_t *held_out_to_json(const family *family, const held_out_score *score) {
    if (score->count + score->unanswered == 0) {
        return json_null();
    }
    return json_pack("{si so so so si si}", "count", score->count, "mean", ratio_or_null(score, score->mean), "worst",
                     ratio_or_null(score, score->worst), "worst_shape",
                     score->count > 0 ? shape_to_json(family, &score->worst_shape) : json_null(), "unanswered",
                     score->unanswered, "left_out", score->left_out);
}

void held_out_describe(const json_t *held_out, const char *separator, text *out) {
    int count = (int)json_integer_value(json_object_get(held_out, "count"));
    int unanswered = (int)json_integer_value(json_object_get(held_out, "unanswered"));
    int left_out = (int)json_integer_value(json_object_get(held_out, "left_out"));
    if (count > 0) {
        text_printf(out, "served over tuned at %d fresh shapes: %.3fx as a geometric mean, %.3fx at worst (", count,
                    json_number_value(json_object_get(held_out, "mean")),
                    json_number_value(json_object_get(held_out, "worst")));
        assignments_format(json_object_get(held_out, "worst_shape"), out);
        text_append(out, ")");
    } else {
        text_append(out, "no fresh shape was scored");
    }
    if (unanswered > 0) {
        text_printf(out, "%sat %d more there was no answer, or it failed", separator, unanswered);
    }
    if (left_out > 0) {
        text_printf(out, "%s%d that were drawn would take too much memory or time", separator, left_out);
    }
}

bool ranges_add(const run *run, l2_state l2, const shape_range *range, const held_out_score *score, int64_t at,
                error *err) {
    json_t *object = shape_range_to_json(run->family, range);
    char *bounds = object ? json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    text held_out = {0};
    text_take_json(&held_out, held_out_to_json(run->family, score));

    bool ok = (bounds || error_out_of_memory(err)) && text_check(&held_out, err) &&
              sql_run(run->store,
                      SQL("INSERT INTO ranges VALUES (?1, ?2, ?3, nullif(?4, 'null'), ?5) "
                          "ON CONFLICT DO UPDATE SET held_out = coalesce(excluded.held_out, held_out), at = ?5 "
                          "WHERE at < ?5",
                          value_int(run->id), value_string(l2_state_names[l2]), value_string(bounds),
                          value_string(held_out.data), value_int(at)),
                      err);
    text_free(&held_out);
    free(bounds);
    json_decref(object);
    return ok;
}

bool ranges_put(const run *run, l2_state l2, const shape_range *range, const held_out_score *score, error *err) {
    return run_begin_writing(run, err) &&
           store_end(run->store, ranges_add(run, l2, range, score, timestamp_now(), err), err);
}

json_t *ranges_list(store *store, const family *family, const gpu_model *gpu, l2_state l2, interconnect link,
                    error *err) {
    return sql_list(
        store,
        SQL("SELECT bounds AS 'range:json', held_out AS 'held_out:json', digest AS revision, at AS 'at:time' FROM ("
            "  SELECT bounds, held_out, digest, at, row_number() OVER ("
            "    PARTITION BY bounds ORDER BY digest = ?6 DESC, at DESC) AS rank"
            "  FROM latest_ranges JOIN revisions ON revisions.id = revision_id JOIN gpus ON gpus.id = gpu_id"
            "  WHERE revisions.family_id = (SELECT id FROM families WHERE name = ?1) AND gpus.name = ?2"
            "  AND sm_count = ?3 AND l2 = ?4 AND ?5 IN ('none', interconnect)"
            ") WHERE rank = 1 ORDER BY bounds",
            value_string(family->name), value_string(gpu->name), value_int(gpu->sm_count),
            value_string(l2_state_names[l2]), value_string(interconnect_names[link]),
            value_string(family->revision_id.hex)),
        err);
}
