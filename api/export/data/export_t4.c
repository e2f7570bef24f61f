/* T4 results. The format has no place for what was tuned, so each result also names its family, GPU and shape. */
#include "api/export/data/flat_results.h"
#include "base/chars.h"
#include "base/json_text.h"
#include "db/import/foreign/results.h"

typedef struct {
    FILE *out;
    const char *separator;
} writer;

static bool put_text(const char *string, const json_t *node, FILE *out, error *err) {
    text line = {0};
    text_append(&line, string);
    if (node) {
        text_append_json(&line, node);
    }
    bool ok = export_put(&line, out, err);
    text_free(&line);
    return ok;
}

/* Only the median is stored, so it is the one runtime. */
static bool put_result(json_t *row, void *context, error *err) {
    writer *writer = context;
    int ending = string_index(json_string_value(json_object_get(row, "outcome")), outcome_names, OUTCOME_COUNT);
    double time_ms = json_number_value(json_object_get(row, "time_us")) / 1e3;
    json_t *times = time_ms > 0 ? json_pack("{s[f]}", "runtimes", time_ms) : json_object();
    json_t *measurements = time_ms > 0
                               ? json_pack("[{ss sf ss}]", "name", "time", "value", time_ms, "unit", "milliseconds")
                               : json_array();

    json_t *result = json_pack("{sO sO sO sO sO so ss si so s[s]}", "family", json_object_get(row, "family"), "gpu",
                               json_object_get(row, "gpu"), "shape", json_object_get(row, "shape"), "timestamp",
                               json_object_get(row, "at"), "configuration", json_object_get(row, "config"), "times",
                               times, "invalidity", t4_invalidities[ending < 0 ? OUTCOME_CRASHED : ending],
                               "correctness", ending == OUTCOME_OK, "measurements", measurements, "objectives", "time");
    bool ok = result ? put_text(writer->separator, result, writer->out, err) : error_out_of_memory(err);
    writer->separator = ",\n";
    json_decref(result);
    return ok;
}

bool export_write_t4(const export_selection *selection, FILE *out, error *err) {
    writer writer = {out, "\n"};
    return put_text("{\"schema_version\":\"1.0.0\",\"metadata\":{\"timeunit\":\"milliseconds\"},\"results\":[", NULL,
                    out, err) &&
           flat_results_visit(selection, put_result, &writer, err) && put_text("\n]}\n", NULL, out, err);
}
