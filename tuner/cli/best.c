#include <stdio.h>
#include <stdlib.h>

#include "base/chars.h"
#include "db/lookup/answer.h"
#include "kernels/model/assignments.h"
#include "tuner/cli/members.h"
#include "tuner/cli/remote.h"
#include "tuner/cli/stored.h"
#include "tuner/workers/devices.h"

/* Options, and the fields of a query that they set. */
static const char *const query_options[][2] = {
    {"gpu", "gpu"}, {"cc", "cc"}, {"sm-count", "sm_count"}, {"shared-memory-limit", "shared_memory_limit"},
    {"l2", "l2"},
};

static bool read_query(const arguments *arguments, query *query, error *err) {
    for (size_t i = 0; i < COUNT_OF(query_options); i++) {
        const char *typed = argument_value(arguments, query_options[i][0]);
        if (typed && !query_set_field(query, query_options[i][1], typed, err)) {
            err->code = ERROR_USAGE;
            return error_prefix(err, "--%s", query_options[i][0]);
        }
    }
    return true;
}

/* A query that says nothing about a GPU is about this machine's first, if it has one. The query borrows its name. */
static void assume_local_gpu(query *query, device_list *local) {
    tuner_gpu *gpu = &query->gpu;
    error ignored;
    if (gpu->name || gpu->compute_capability || gpu->sm_count || !devices_list(local, &ignored)) {
        return;
    }
    const gpu_model *first = &local->cards[0].gpu;
    tuner_fill_in(gpu, &(tuner_gpu){NULL, first->compute_capability, first->sm_count, first->shared_memory_limit});
    gpu->name = first->name;
    query->whole_name = true;
}

static bool ask_database(const arguments *arguments, query *query, text *json, error *err) {
    store *store = stored_open(arguments, err);
    gpu_list gpus = {0};
    family *family =
        store && gpus_load(store, &gpus, err) ? stored_family(store, argument_value(arguments, NULL), err) : NULL;
    family_index *index = family ? family_index_build(store, family, &gpus, err) : NULL;
    free(gpus.items);
    store_close(store);
    if (!index) {
        return false;
    }

    answer answer;
    bool ok = stored_shape(arguments, index->family, &query->shape, err);
    if (ok && (ok = answer_find(index, query, &answer, err))) {
        answer_append_json(&answer, json);
        text_append(json, "\n");
    }
    family_index_free(index);
    return ok && text_check(json, err);
}

static bool ask_server(const arguments *arguments, const remote *remote, const query *query, text *json, error *err) {
    arena names = {0};
    const char *name = stored_family_name(argument_value(arguments, NULL), &names, err);
    bool ok = name && client_best(remote, name, query, argument_value(arguments, "shape"), json, err);
    arena_free(&names);
    return ok;
}

/* The configuration, as --config takes it, and then where it comes from. */
static void describe(const json_t *answer, text *out) {
    const json_t *measured = json_object_get(answer, "measured");
    assignments_format(json_object_get(answer, "config"), out);
    text_printf(out, "\n%s: ", string_at(answer, "match"));
    if (json_is_object(measured)) {
        const json_t *time_us = json_object_get(measured, "time_us");
        text_printf(out, json_is_number(time_us) ? "%.2f us at " : "best at ", json_number_value(time_us));
        assignments_format(json_object_get(measured, "shape"), out);
        text_printf(out, " on %s", string_at(measured, "gpu"));
    } else {
        const char *gpu = string_at(answer, "gpu");
        text_printf(out, "no tuned result fits%s%s", gpu[0] ? " on " : "", gpu);
    }

    text_append(out, json_is_true(json_object_get(answer, "verified")) ? "; verified" : "; not verified here");
    text_append(out, json_is_true(json_object_get(answer, "pinned")) ? "; pinned" : "");
    text_append(out, json_is_true(json_object_get(answer, "stale")) ? "; stale, so tune it again\n" : "\n");
}

static bool run(const arguments *arguments, error *err) {
    token token;
    remote remote;
    query query = {0};
    if (!remote_replaces_database(arguments, err) || !remote_from_arguments(arguments, &token, &remote, err) ||
        !read_query(arguments, &query, err)) {
        return false;
    }

    device_list local;
    assume_local_gpu(&query, &local);

    text out = {0};
    bool ok =
        remote.url ? ask_server(arguments, &remote, &query, &out, err) : ask_database(arguments, &query, &out, err);
    if (ok && !argument_given(arguments, "json")) {
        json_t *answer = json_loads(out.data, 0, NULL);
        text_truncate(&out, 0);
        describe(answer, &out);
        json_decref(answer);
    }
    if (ok && (ok = text_check(&out, err))) {
        fputs(out.data, stdout);
    }
    text_free(&out);
    return ok;
}

const command best_command = {
    .name = "best",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print the best known configuration for a shape and a GPU",
    .options =
        (const option[]){
            {.name = "shape", .value = "S", .help = "such as batch=640,n=512"},
            OPTIONS_STORED_GPU,
            {.name = "cc", .value = "9.0", .help = "the compute capability of a model that is not stored"},
            {.name = "shared-memory-limit", .value = "BYTES", .help = "of a model that is not stored"},
            {.name = "l2", .value = "cold|warm", .help = "which winners to ask (default: cold)"},
            OPTION_DB,
            OPTIONS_REMOTE("ask this server, not a database"),
            OPTION_JSON,
            {0},
        },
    .run = run,
};
