#include "db/import/import_ranges.h"

#include <string.h>

#include "base/chars.h"
#include "db/store/cross_times.h"
#include "db/store/ranges.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"

enum {
    MAX_NUMBER = 999999,
    MAX_NUMBER_DIGITS = 6
};

bool import_timed_config(const run *run, fields *record) {
    int64_t number = field_integer(record, "number", 0, MAX_NUMBER);
    const json_t *object = field_object(record, "config");
    config config;
    TRY(record->ok && config_from_json(run->family, object, &config, record->err));
    return cross_times_add_config(run, number, &config, record->err);
}

static bool copy_times(const json_t *given, json_t *times_ns, error *err) {
    fields times = fields_of(given, FIELD_NAMES(NULL), err);
    const char *number = NULL;
    json_t *node = NULL;
    json_object_foreach((json_t *)given, number, node) {
        TRY((string_is_digits(number) && strlen(number) <= MAX_NUMBER_DIGITS) ||
            error_set(err, ERROR_INVALID, "the keys of \"times_ns\" must be the numbers of configurations"));
        json_int_t time_ns = field_integer(&times, number, 0, INT64_C(1) << 53);
        TRY(times.ok || error_prefix(err, "in \"times_ns\""));
        TRY(json_object_set_new(times_ns, number, json_integer(time_ns)) == 0 || error_out_of_memory(err));
    }
    return true;
}

bool import_cross_times(const run *run, fields *record) {
    cross_row row = {
        .l2 = (l2_state)field_choice(record, "l2", l2_state_names, L2_STATE_COUNT),
        .searched = field_truth(record, "searched"),
    };
    int64_t at = field_moment(record, "at");
    const json_t *given = field_object(record, "times_ns");
    TRY(record->ok && shape_from_json(run->family, json_object_get(record->object, "shape"), &row.shape, record->err));

    json_t *times_ns = json_object();
    bool ok = copy_times(given, times_ns, record->err) && cross_times_add(run, &row, times_ns, at, record->err);
    json_decref(times_ns);
    return ok;
}

static bool read_score(const family *family, const json_t *object, held_out_score *score, error *err) {
    fields fields = fields_of(object, FIELD_NAMES("count"), err);
    *score = (held_out_score){
        .count = (int)field_integer(&fields, "count", 0, MAX_NUMBER),
        .mean = field_amount(&fields, "mean"),
        .worst = field_amount(&fields, "worst"),
        .unanswered = (int)field_integer(&fields, "unanswered", 0, MAX_NUMBER),
        .left_out = field_count(&fields, "left_out"),
    };
    return fields.ok && (score->count == 0 ||
                         shape_from_json(family, json_object_get(object, "worst_shape"), &score->worst_shape, err));
}

bool import_range(const run *run, fields *record) {
    l2_state l2 = (l2_state)field_choice(record, "l2", l2_state_names, L2_STATE_COUNT);
    int64_t at = field_moment(record, "at");
    const json_t *bounds = field_object(record, "range");
    const json_t *held_out = field_object(record, "held_out");
    TRY(record->ok);

    shape_range range;
    held_out_score score = {0};
    TRY(shape_range_from_json(run->family, bounds, &range, record->err));
    TRY(!held_out || read_score(run->family, held_out, &score, record->err));
    return ranges_add(run, l2, &range, &score, at, record->err);
}
