#include "db/store/decision_rows.h"

#include "base/chars.h"
#include "db/store/entities.h"
#include "db/store/evidence_json.h"

static int row_choice(const rows *rows, int column, const char *const *names, size_t count, int otherwise) {
    int found = string_index(row_string(rows, column), names, count);
    return found < 0 ? otherwise : found;
}

bool decision_read(decision_reader *reader, const rows *rows, winner *result) {
    *result = (winner){
        .decision_id = row_integer(rows, 0),
        .problem_id = row_integer(rows, 1),
        .gpu = row_gpu(rows, 2),
        .l2 = (l2_state)row_choice(rows, 7, l2_state_names, L2_STATE_COUNT, L2_COLD),
        .interconnect = (interconnect)row_choice(rows, 8, interconnect_names, INTERCONNECT_COUNT, INTERCONNECT_UNKNOWN),
        .kind = (decision_kind)row_choice(rows, 9, decision_kind_names, DECISION_KIND_COUNT, DECISION_FAILED),
        .decided_at = row_integer(rows, 10),
        .timing = row_timing(rows, 12),
        .default_time_us = row_real(rows, 16),
        .variant = row_digest(rows, 17),
        .environment = row_digest(rows, 18),
        .revision = row_digest(rows, 19),
        .newest_environment = row_int(rows, 20) != 0,
        .verified = row_int(rows, 22) != 0,
        .pinned = row_int(rows, 24) != 0,
        .failing = row_int(rows, 25) != 0,
    };
    string_copy(result->card_uuid, sizeof result->card_uuid, row_string(rows, 21));

    TRY(key_to_shape(reader->family, row_string(rows, 6), &result->shape));
    TRY(config_keys_read(&reader->configs, reader->family, row_string(rows, 11), &result->config));
    result->evidence = evidence_from_column(reader->family, &result->shape, row_string(rows, 23));
    result->exists = result->kind != DECISION_FAILED;
    return true;
}

void decision_reader_free(decision_reader *reader) {
    config_keys_free(&reader->configs);
}
