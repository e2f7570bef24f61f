#include <stdio.h>
#include <stdlib.h>

#include "base/chars.h"
#include "db/lookup/answer.h"
#include "db/store/families.h"
#include "kernels/model/assignments.h"
#include "tuner/cli/members.h"
#include "tuner/cli/remote.h"
#include "tuner/cli/server_copy.h"
#include "tuner/cli/stored.h"
#include "tuner/workers/devices.h"

/* Options, and the fields of a query that they set. */
static const char *const query_options[][2] = {
    {"gpu", "gpu"},
    {"cc", "cc"},
    {"sm-count", "sm_count"},
    {"shared-memory-limit", "shared_memory_limit"},
    {"l2", "l2"},
    {"interconnect", "interconnect"},
    {"alignment", "alignment"},
    {"revision", "revision"},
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

/* Takes the family over. */
static bool ask_store(const arguments *arguments, store *store, family *family, query *query, text *json, error *err) {
    if (family && !stored_shape(arguments, family, &query->shape, err)) {
        family_free(family);
        return false;
    }
    TRY(answer_ask(store, family, query, json, err));
    text_append(json, "\n");
    return text_check(json, err);
}

static bool ask_database(const arguments *arguments, query *query, text *json, error *err) {
    const char *typed = argument_value(arguments, NULL);
    store *store = stored_open_to_ask(arguments, err);
    TRY(store);

    arena names = {0};
    const char *name = query->revision ? stored_family_name(typed, &names, err) : typed;
    bool ok = name && ask_store(arguments, store,
                                query->revision ? families_load_revision(store, name, query->revision, err)
                                                : families_open(store, typed, err),
                                query, json, err);
    arena_free(&names);
    store_close(store);
    return ok;
}

/* Takes the sources over. */
static bool ask_servers_copy(const arguments *arguments, const remote *remote, family *sources, query *query,
                             text *json, error *err) {
    store *copy = server_copy_open(remote, &sources->name, 1, err);
    bool ok = copy && server_copy_complete(copy, remote, sources, err);
    family_free(ok ? NULL : sources);
    text_truncate(json, 0);
    ok = ok && ask_store(arguments, copy, sources, query, json, err);
    store_close(copy);
    return ok;
}

static bool may_be_of_other_code(const text *json) {
    json_t *answer = json_loads(text_string(json), 0, NULL);
    bool may_be = json_is_true(json_object_get(answer, "stale")) && !json_is_true(json_object_get(answer, "verified"));
    json_decref(answer);
    return may_be;
}

/* With the user's own sources at hand, the question is about that code, even if the server has never seen it. */
static bool ask_server(const arguments *arguments, const remote *remote, query *query, text *json, error *err) {
    const char *typed = argument_value(arguments, NULL);
    const char *shape = argument_value(arguments, "shape");
    family *sources = NULL;
    TRY(string_is_identifier(typed) ? query->revision || families_find_sources(NULL, typed, &sources, err)
                                    : (sources = catalog_open(typed, err)) != NULL);
    bool is_own_code = sources && sources->origin && !query->revision;
    query->revision = is_own_code ? sources->revision_id.hex : query->revision;

    bool ok = client_best(remote, sources ? sources->name : typed, query, shape, json, err);
    if (is_own_code && (ok ? may_be_of_other_code(json) : string_equal(err->field, "revision"))) {
        return ask_servers_copy(arguments, remote, sources, query, json, err);
    }
    family_free(sources);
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
        const char *link = string_at(measured, "interconnect");
        text_printf(out, " on %s%s%s", string_at(measured, "gpu"), link[0] ? " over " : "", link);
    } else {
        const char *gpu = string_at(answer, "gpu");
        text_printf(out, "no tuned result fits%s%s", gpu[0] ? " on " : "", gpu);
    }

    text_append(out, json_is_true(json_object_get(answer, "verified")) ? "; verified" : "; not verified here");
    text_append(out, json_object_get(answer, "reference") ? " only against the default configuration" : "");
    text_append(out, json_is_true(json_object_get(answer, "pinned")) ? "; pinned" : "");
    text_append(out, json_is_true(json_object_get(answer, "shipped")) ? "; shipped" : "");
    text_append(out, json_is_true(json_object_get(answer, "stale")) ? "; stale, so tune it again\n" : "\n");
    if (json_object_get(answer, "alignment_tested")) {
        text_append(out, "alignment in bytes: ");
        assignments_format(json_object_get(answer, "alignment"), out);
        text_append(out, "\n");
    }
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
            OPTION_INTERCONNECT,
            {.name = "alignment", .value = "BYTES", .help = "pass over what needs buffers more aligned than this"},
            OPTION_REVISION,
            OPTION_DB,
            OPTIONS_REMOTE("ask this server, not a database"),
            OPTION_JSON,
            {0},
        },
    .run = run,
};
