#include "db/import/import.h"

#include <inttypes.h>
#include <string.h>

#include "base/chars.h"
#include "base/json_lines.h"
#include "db/import/import_records.h"

typedef struct {
    json_lines lines;
    bool is_converted; /* From another format, so that its lines mean nothing to the user. */

    char *content; /* In place of a stream; see import_lines. */
    size_t size;
    import_filter *filter;
    void *context;

    store *store;
    bool is_upload;
    import_summary *summary;
    importer *importer; /* Of the export that is being read; NULL between two. */
    int64_t record_count;
    bool has_read_one;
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
                         "{\"type\":\"tuner\",\"format\":%d}",
                         LINES_FORMAT);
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

static bool take_record(reader *reader, const json_t *record, error *err) {
    if (!reader->importer) {
        TRY(check_opening(record, err));
        int format = (int)json_number_value(json_object_get(record, "format"));
        reader->is_converted = json_is_true(json_object_get(record, "converted"));
        reader->record_count = 0;
        reader->importer = importer_create(reader->store, format, reader->is_upload, reader->summary, err);
        return reader->importer != NULL;
    }
    if (!is_of_type(record, "end")) {
        reader->record_count++;
        return importer_take(reader->importer, record, err);
    }

    TRY(check_end(record, reader->record_count, err) && importer_finish(reader->importer, err));
    importer_free(reader->importer);
    reader->importer = NULL;
    reader->has_read_one = true;
    return true;
}

/* Exports may follow one another, as `cat` joins them. */
static bool read_records(reader *reader, error *err) {
    for (;;) {
        json_t *record = NULL;
        TRY(json_lines_next(&reader->lines, &record, err));
        if (!record) {
            return true;
        }
        bool ok = take_record(reader, record, err);
        json_decref(record);
        TRY(ok);
    }
}

static bool read_filtered(reader *reader, error *err) {
    char *end = reader->content + reader->size;
    TRY(strlen(reader->content) == reader->size ||
        error_set(err, ERROR_INVALID, "it has a NUL byte, so it is not text"));
    int64_t number = 0;
    for (char *line = reader->content, *stop = NULL; line < end; line = stop + 1, number++) {
        stop = strchrnul(line, '\n');
        *stop = '\0';
        const char *cr = strchr(line, '\r');
        bool is_read = !reader->filter || (cr && cr + 1 < stop) || reader->filter(line, reader->context);
        reader->lines.rest = line;
        reader->lines.number = number;
        reader->record_count += !is_read;
        bool ok = !is_read || read_records(reader, err);
        *stop = stop < end ? '\n' : '\0';
        TRY(ok);
    }
    return true;
}

static bool read_exports(reader *reader, error *err) {
    TRY(reader->content ? read_filtered(reader, err) : read_records(reader, err));
    if (reader->importer) {
        return error_set(err, ERROR_INVALID, "the export is cut short: its \"end\" record is missing");
    }
    return reader->has_read_one || check_opening(NULL, err);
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

static bool import_all(reader reader, const char *name, error *err) {
    TRY(store_begin(reader.store, STORE_WRITE, err));
    bool ok = read_exports(&reader, err);
    importer_free(reader.importer);
    return store_end(reader.store, finish_reading(&reader, name, ok, err), err);
}

bool import_read(store *store, FILE *in, const char *name, import_summary *summary, error *err) {
    return import_all((reader){.lines.in = in, .store = store, .summary = summary}, name, err);
}

bool import_upload(store *store, FILE *in, const char *name, import_summary *summary, error *err) {
    return import_all((reader){.lines.in = in, .store = store, .is_upload = true, .summary = summary}, name, err);
}

bool import_lines(store *store, char *content, size_t size, const char *name, import_filter *filter, void *context,
                  error *err) {
    import_summary ignored = {0};
    return import_all((reader){.content = content,
                               .size = size,
                               .filter = filter,
                               .context = context,
                               .store = store,
                               .summary = &ignored},
                      name, err);
}

void import_summary_describe(const import_summary *summary, text *out) {
    if (summary->other_code > 0) {
        text_printf(out,
                    "winners of other code than is served, kept beside it: %" PRId64 "\n`tuner revisions FAMILY` lists "
                    "the code, and --use serves another. Two kernels of one name need two names in their manifests.\n",
                    summary->other_code);
    }
}

json_t *import_summary_json(const import_summary *summary) {
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "winners_adopted", (json_int_t)summary->winners_adopted,
                     "winners_rejected", (json_int_t)summary->winners_rejected, "decisions",
                     (json_int_t)summary->decisions, "trials", (json_int_t)summary->trials, "reports",
                     (json_int_t)summary->reports, "other_code", (json_int_t)summary->other_code);
}

void import_summary_add(import_summary *summary, const json_t *json) {
    summary->winners_adopted += json_integer_value(json_object_get(json, "winners_adopted"));
    summary->winners_rejected += json_integer_value(json_object_get(json, "winners_rejected"));
    summary->decisions += json_integer_value(json_object_get(json, "decisions"));
    summary->trials += json_integer_value(json_object_get(json, "trials"));
    summary->reports += json_integer_value(json_object_get(json, "reports"));
    summary->other_code += json_integer_value(json_object_get(json, "other_code"));
}
