/* Writes another tuner's results as JSON Lines. Every id is a digest of content, so that a repeat adds nothing. */
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "base/map.h"
#include "db/import/foreign/results.h"
#include "db/import/import.h"
#include "db/store/timestamp.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/plan/fingerprint.h"

enum {
    MAX_FAMILIES = 1000 /* Each costs a pass over all results. */
};

typedef struct {
    FILE *out;
    json_int_t count;
    const family *family;
    map written; /* The set of the digests of the runs that are written. */
    error *err;
} writer;

/* Releases the record. */
static bool put(writer *writer, json_t *record) {
    text line = {0};
    text_take_json(&line, record);
    text_append(&line, "\n");
    bool ok = text_write(&line, writer->out, "the export", writer->err);
    text_free(&line);
    writer->count++;
    return ok;
}

/* Releases the node. */
static digest digest_of_json(json_t *node) {
    text spelt = {0};
    text_take_json(&spelt, node);
    digest result = digest_of(text_string(&spelt), spelt.length);
    text_free(&spelt);
    return result;
}

static bool put_run(writer *writer, const digest *id, const foreign_result *result, int64_t at) {
    timestamp_text moment = timestamp_format(at);
    json_t *gpu = json_string(result->gpu);
    bool ok = gpu && strlen(result->gpu) < sizeof((gpu_model){0}).name;
    for (const char *letter = result->gpu; *letter; letter++) {
        ok = ok && (unsigned char)*letter >= ' ';
    }

    ok =
        (ok || error_set(writer->err, ERROR_INVALID, "a GPU's name must be one line of UTF-8, of at most 127 bytes")) &&
        put(writer, json_pack("{ss sO}", "type", "gpu", "name", gpu)) &&
        put(writer, json_pack("{ss ss ss sO ss ss ss}", "type", "run", "id", id->hex, "revision",
                              writer->family->revision_id.hex, "gpu", gpu, "strategy", "imported", "started_at",
                              moment.text, "finished_at", moment.text));
    json_decref(gpu);
    return ok;
}

/* What a trial and a winner have in common. NULL on failure. */
static json_t *describe(const writer *writer, const foreign_result *result) {
    const family *family = writer->family;
    problem problem = {.family = family};
    config config;
    digest variant;
    if (!shape_from_json(family, result->shape, &problem.shape, writer->err) ||
        !config_from_json(family, result->config, &config, writer->err) ||
        !variant_fingerprint(&problem, &config, &variant, writer->err)) {
        return NULL;
    }

    json_t *record = json_pack("{so so ss sf si}", "shape", shape_to_json(family, &problem.shape), "config",
                               config_to_json(family, &config), "variant", variant.hex, "time_us", result->time_us,
                               "samples", result->samples);
    if (!record) {
        error_set(writer->err, ERROR_INVALID, "a time is out of range");
    }
    return record;
}

/* Releases `members`. */
static bool put_with(writer *writer, json_t *members, json_t *common) {
    if (json_object_update(members, common) != 0) {
        json_decref(members);
        return error_out_of_memory(writer->err);
    }
    return put(writer, members);
}

/* Trials are undated, so that they never overrule what was measured here about a configuration. */
static bool put_trial(writer *writer, const foreign_result *result) {
    enum {
        SEQUENCE_DIGITS = 13
    };
    json_t *common = describe(writer, result);
    if (!common) {
        return false;
    }

    digest run = digest_of_json(json_pack("[ss?]", writer->family->revision_id.hex, result->gpu));
    digest id = digest_of_json(json_pack("[sOi]", run.hex, common, (int)result->outcome));
    json_int_t sequence = 1 + strtoll(id.hex + sizeof id.hex - 1 - SEQUENCE_DIGITS, NULL, 16);
    bool is_new = !map_has(&writer->written, run.hex, sizeof run.hex);
    bool ok = !is_new || (map_put(&writer->written, run.hex, sizeof run.hex, NULL, writer->err) &&
                          put_run(writer, &run, result, 0));
    ok = ok &&
         put_with(writer,
                  json_pack("{ss ss sI ss ss ss}", "type", "trial", "run", run.hex, "sequence", sequence, "outcome",
                            outcome_names[result->outcome], "detail", result->detail, "at", timestamp_format(0).text),
                  common);
    json_decref(common);
    return ok;
}

/* A winner has a run of its own, so that a file which has grown can bring a better one. */
static bool put_winner(writer *writer, const foreign_result *result) {
    json_t *common = describe(writer, result);
    if (!common) {
        return false;
    }

    digest run =
        digest_of_json(json_pack("[ssOf]", writer->family->revision_id.hex, result->gpu, common, result->merit));
    json_t *profile =
        result->objective ? json_pack("{ss sf}", "objective", result->objective, "merit", result->merit) : NULL;
    bool ok = put_run(writer, &run, result, result->at) &&
              put_with(writer,
                       json_pack("{ss ss ss sO*}", "type", "winner", "run", run.hex, "at",
                                 timestamp_format(result->at).text, "profile", profile),
                       common);
    json_decref(profile);
    json_decref(common);
    return ok;
}

/* `best` gives, for each GPU and shape, its best result. */
static bool put_results(writer *writer, const foreign_results *results, map *best) {
    for (size_t i = 0; i < results->items.count; i++) {
        foreign_result *result = &results->items.items[i];
        if (!string_equal(result->family, writer->family->name)) {
            continue;
        }
        TRY(put_trial(writer, result));
        digest problem = digest_of_json(json_pack("[sO]", result->gpu, result->shape));
        const foreign_result *leader = map_get(best, problem.hex, sizeof problem.hex);
        if (leader ? result_beats(result, leader) : result->outcome == OUTCOME_OK) {
            TRY(map_put(best, problem.hex, sizeof problem.hex, result, writer->err));
        }
    }

    for (map_entry *at = best->entries; at; at = map_next(at)) {
        TRY(put_winner(writer, map_value(at)));
    }
    return true;
}

static bool put_family(writer *writer, foreign_results *results, const char *name) {
    family *derived = results_make_family(results, name, writer->err);
    map best = {0};
    writer->family = derived;
    bool ok =
        derived &&
        put(writer, json_pack("{ss ss ss sb ss}", "type", "revision", "id", derived->revision_id.hex, "adopted_at",
                              timestamp_format(0).text, "derived", true, "content", derived->revision)) &&
        put_results(writer, results, &best);
    map_free(&best);
    family_free(derived);
    return ok;
}

bool results_write(foreign_results *results, FILE *out, error *err) {
    writer writer = {.out = out, .count = -1, .err = err};
    bool ok = put(&writer, json_pack("{ss si sb}", "type", "tuner", "format", LINES_FORMAT, "converted", true));
    map families = {0};
    for (size_t i = 0; ok && i < results->items.count; i++) {
        const char *name = results->items.items[i].family;
        if (!map_has(&families, name, strlen(name))) {
            ok = map_count(&families) < MAX_FAMILIES
                     ? map_put(&families, name, strlen(name), NULL, err) && put_family(&writer, results, name)
                     : error_set(err, ERROR_LIMIT, "it has results of more than %d kernels", MAX_FAMILIES);
        }
    }

    ok = ok && put(&writer, json_pack("{ss sI}", "type", "end", "records", writer.count));
    map_free(&writer.written);
    map_free(&families);
    return ok;
}
