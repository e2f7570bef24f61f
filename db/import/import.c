#include "db/import/import.h"

#include <inttypes.h>

#include "base/chars.h"
#include "base/json_lines.h"
#include "db/import/import_records.h"

typedef struct {
    json_lines lines;
    bool is_converted; /* From another format, so that its lines mean nothing to the user. */
} reader;

static bool is_of_type(const json_t *record, const char *type) {
    const char *found = json_string_value(json_object_get(record, "type"));
    return found && string_equal(found, type);
}

static bool check_opening(const json_t *record, error *err) {
    double format = json_number_value(json_object_get(record, "format"));
    if (!is_of_type(record, "tuner") || format < 1) {
        return error_set(err, ERROR_INVALID,
                         "this is not what `tuner export --format jsonl` writes, which opens with "
                         "{\"type\":\"tuner\",\"format\":1}");
    }
    return format <= LINES_FORMAT ||
           error_set(err, ERROR_INVALID, "a newer tuner wrote this (format %.0f; this one knows %d); upgrade tuner",
                     format, LINES_FORMAT);
}

static bool check_end(const json_t *record, int64_t count, error *err) {
    double stated = json_number_value(json_object_get(record, "records"));
    return stated == (double)count ||
           error_set(err, ERROR_INVALID, "the export was written with %.0f records, but has %" PRId64, stated, count);
}

/* Exports may follow one another, as `cat` joins them. */
static bool read_exports(reader *reader, importer *importer, error *err) {
    enum {
        OUTSIDE = -1
    };
    int64_t count = OUTSIDE;
    bool any = false;
    json_t *record = NULL;
    bool ok = true;
    while (ok && (ok = json_lines_next(&reader->lines, &record, err)) && record) {
        if (count == OUTSIDE) {
            ok = check_opening(record, err);
            count = 0;
            reader->is_converted = json_is_true(json_object_get(record, "converted"));
        } else if (is_of_type(record, "end")) {
            ok = check_end(record, count, err);
            count = OUTSIDE;
            any = true;
        } else {
            ok = importer_take(importer, record, err);
            count++;
        }
        json_decref(record);
    }

    if (ok && count != OUTSIDE) {
        return error_set(err, ERROR_INVALID, "the export is cut short: its \"end\" record is missing");
    }
    return ok && (any || check_opening(NULL, err));
}

static bool finish_reading(reader *reader, const char *name, bool ok, error *err) {
    json_lines_free(&reader->lines);
    return ok || (reader->is_converted ? error_prefix(err, "%s", name)
                                       : error_prefix(err, "%s:%" PRId64, name, reader->lines.number));
}

bool import_recognise(FILE *in, const char *name, error *err) {
    reader reader = {.lines.in = in};
    json_t *record = NULL;
    bool ok = json_lines_next(&reader.lines, &record, err) && check_opening(record, err);
    json_decref(record);
    return finish_reading(&reader, name, ok, err);
}

bool import_read(store *store, FILE *in, const char *name, import_summary *summary, error *err) {
    if (!store_begin(store, STORE_WRITE, err)) {
        return false;
    }
    reader reader = {.lines.in = in};
    importer *importer = importer_create(store, summary, err);
    bool ok = importer && read_exports(&reader, importer, err);
    importer_free(importer);
    return store_end(store, finish_reading(&reader, name, ok, err), err);
}

json_t *import_summary_json(const import_summary *summary) {
    return json_pack("{s:I, s:I, s:I, s:I, s:I}", "winners_adopted", (json_int_t)summary->winners_adopted,
                     "winners_rejected", (json_int_t)summary->winners_rejected, "decisions",
                     (json_int_t)summary->decisions, "trials", (json_int_t)summary->trials, "reports",
                     (json_int_t)summary->reports);
}

void import_summary_add(import_summary *summary, const json_t *json) {
    summary->winners_adopted += json_integer_value(json_object_get(json, "winners_adopted"));
    summary->winners_rejected += json_integer_value(json_object_get(json, "winners_rejected"));
    summary->decisions += json_integer_value(json_object_get(json, "decisions"));
    summary->trials += json_integer_value(json_object_get(json, "trials"));
    summary->reports += json_integer_value(json_object_get(json, "reports"));
}
