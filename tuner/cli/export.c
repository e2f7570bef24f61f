#include <stdlib.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/files.h"
#include "db/lookup/answer.h"
#include "db/lookup/family_results.h"
#include "db/store/families.h"
#include "db/store/revisions.h"
#include "db/store/timestamp.h"
#include "tuner/cli/remote.h"
#include "tuner/cli/server_copy.h"
#include "tuner/cli/stored.h"
#include "tuner/cli/target.h"
#include "tuner/workers/devices.h"

/* Operands count as --family. */
static const char **read_all(const arguments *arguments, const char *option, arena *arena, size_t *count, error *err) {
    size_t operand_count = string_equal(option, "family") ? argument_count(arguments, NULL) : 0;
    *count = operand_count + argument_count(arguments, option);
    const char **values = arena_new(arena, const char *, *count, err);
    for (size_t i = 0; values && i < *count; i++) {
        values[i] =
            i < operand_count ? argument_at(arguments, NULL, i) : argument_at(arguments, option, i - operand_count);
    }
    return values;
}

static bool read_names(const arguments *arguments, arena *arena, export_request *request, error *err) {
    const char **origins = read_all(arguments, "family", arena, &request->family_count, err);
    const char **families = arena_new(arena, const char *, request->family_count, err);
    request->families = families;
    request->family_origins = origins;
    request->gpus = read_all(arguments, "gpu", arena, &request->gpu_count, err);
    request->shapes = read_all(arguments, "shape", arena, &request->shape_count, err);

    bool ok = origins && families && request->gpus && request->shapes;
    for (size_t i = 0; ok && i < request->family_count; i++) {
        families[i] = stored_family_name(origins[i], arena, err);
        ok = families[i] != NULL;
    }
    return ok;
}

static bool read_request(const arguments *arguments, arena *arena, export_request *request, error *err) {
    const char *l2 = argument_value(arguments, "l2");
    int state = l2 ? string_index(l2, l2_state_names, L2_STATE_COUNT) : L2_COLD;
    if (state < 0) {
        return error_set(err, ERROR_USAGE, "--l2 takes cold or warm, not \"%s\"", l2);
    }
    *request = (export_request){
        .format = argument_value(arguments, "format"),
        .l2 = (l2_state)state,
        .trials = argument_given(arguments, "trials"),
        .revision = argument_value(arguments, "revision"),
        .leaderboard = argument_value(arguments, "leaderboard"),
    };
    const char *link = argument_value(arguments, "interconnect");
    if (link && !query_parse_interconnect(link, &request->interconnect, err)) {
        err->code = ERROR_USAGE;
        return false;
    }

    int64_t max_configs = 0;
    TRY(argument_integer(arguments, "max-configs", 1, QUERY_MAX_COUNT, &max_configs, err));
    request->max_configs = (size_t)max_configs;

    const char *capability = argument_value(arguments, "cc");
    TRY(!capability || target_gpu(capability, &request->card, err));

    const char *since = argument_value(arguments, "since");
    if (since && !(request->trials && timestamp_parse(since, &request->since))) {
        return error_set(err, ERROR_USAGE, "--since goes with --trials, and takes a time such as 2026-01-31T23:59:59Z");
    }
    return read_names(arguments, arena, request, err) && export_find_format(request, err);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

typedef struct {
    const family *family;
    size_t count;
} outdated_winners;

static bool count_if_outdated(const winner *winner, void *context, error *err) {
    (void)err;
    outdated_winners *outdated = context;
    const family *family = outdated->family;
    bool is_other_code = !winner_variant_holds(winner, family) && !other_code_may_answer(winner, family, false);
    outdated->count +=
        is_other_code || !problem_allows(&(problem){family, winner->shape, winner->gpu}, &winner->config, NULL);
    return true;
}

/* A folder that was named, and never tuned as it is, would replace a good file with defaults. */
static bool report_outdated(store *store, const export_request *request, const family *sources, error *err) {
    outdated_winners outdated = {sources, 0};
    TRY(winners_visit(store, sources, request->l2, count_if_outdated, &outdated, err));
    if (outdated.count == 0) {
        return true;
    }

    int position = string_index(sources->name, request->families, request->family_count);
    digest stored;
    error never_tuned;
    if (position >= 0 && !string_is_identifier(request->family_origins[position]) &&
        !revisions_find(store, sources->name, sources->revision_id.hex, &stored, &never_tuned)) {
        return error_set(err, ERROR_INVALID,
                         "%s has changed since it was tuned; tune it again, or export it as it was with --family %s "
                         "--revision current",
                         request->family_origins[position], sources->name);
    }
    fprintf(stderr, "warning: %s has changed since it was tuned, and %zu of its winners %s; tune it again\n",
            sources->origin ? sources->origin : sources->name, outdated.count,
            export_find_format(request, err)->holds_trials ? "hold only for the code as it was" : "are left out");
    return true;
}

static bool check_family(store *store, const export_request *request, const char *name, error *err) {
    family *family = export_open_family(store, request, name, err);
    bool has_sources = family && family->sources && family->sources->content;
    bool ok = !has_sources || report_outdated(store, request, family, err);
    family_free(family); /* Where one that cannot be opened matters, the export itself says so. */
    return ok;
}

/* Winners of other code must not pass in silence. */
static bool check_sources(store *store, const export_request *request, error *err) {
    catalog all = {0};
    bool ok = request->family_count > 0 || families_list(store, &all, err);
    const char *const *names = request->family_count > 0 ? request->families : all.names;
    for (size_t i = 0; ok && i < request->family_count + all.count; i++) {
        ok = check_family(store, request, names[i], err);
    }
    catalog_free(&all);
    return ok;
}

/* Opens *copy once a family turns out to have sources of the user's own here. */
static bool copy_if_at_hand(const remote *remote, const export_request *request, const char *typed, store **copy,
                            error *err) {
    family *sources = NULL;
    TRY(string_is_identifier(typed) ? families_find_sources(NULL, typed, &sources, err)
                                    : (sources = catalog_open(typed, err)) != NULL);
    bool ok = true;
    if (sources && sources->origin) {
        *copy = *copy ? *copy : server_copy_open(remote, request->families, request->family_count, err);
        ok = *copy && server_copy_complete(*copy, remote, sources, err);
    }
    family_free(sources);
    return ok;
}

/* A header is for the sources at hand, so where there are any it is written here. */
static bool ask_server(const remote *remote, const export_request *request, FILE *out, error *err) {
    if (request->revision || !string_equal(export_find_format(request, err)->name, "header")) {
        return client_export(remote, request, out, err);
    }

    catalog installed = {0};
    store *copy = NULL;
    bool ok = request->family_count > 0 || catalog_list(&installed, err);
    const char *const *typed = request->family_count > 0 ? request->family_origins : installed.names;
    for (size_t i = 0; ok && i < request->family_count + installed.count; i++) {
        ok = copy_if_at_hand(remote, request, typed[i], &copy, err);
    }
    catalog_free(&installed);

    ok = ok && (copy ? check_sources(copy, request, err) && export_write(copy, request, out, err)
                     : client_export(remote, request, out, err));
    store_close(copy);
    return ok;
}

/* Where nothing says which GPU the kernels are for, they are for this machine's first, if it has one. */
static bool assume_local_gpu(store *store, export_request *request, error *err) {
    if (request->card.compute_capability || request->gpu_count > 0 ||
        !string_equal(export_find_format(request, err)->name, "cuda")) {
        return true;
    }
    gpu_list stored = {0};
    device_list local;
    bool ok = gpus_load(store, &stored, err);
    if (ok && stored.count == 0 && devices_list(&local, &(error){0})) {
        request->card = local.cards[0].gpu;
    }
    free(stored.items);
    return ok;
}

static bool produce(const arguments *arguments, export_request *request, FILE *out, error *err) {
    token token;
    remote remote;
    if (!remote_from_arguments(arguments, &token, &remote, err)) {
        return false;
    }
    if (remote.url) {
        return ask_server(&remote, request, out, err);
    }

    const char *path = argument_value(arguments, "output");
    store *store = (export_find_format(request, err)->holds_trials ? stored_open : stored_open_to_ask)(arguments, err);
    bool ok = store && assume_local_gpu(store, request, err) && check_sources(store, request, err) &&
              (!path || !is_same_file(path, store_path(store)) ||
               error_set(err, ERROR_USAGE, "%s is the database itself; name another file with -o", path)) &&
              export_write(store, request, out, err);
    store_close(store);
    return ok;
}

/* A file is replaced only by a whole export. */
static bool deliver(const arguments *arguments, export_request *request, error *err) {
    const char *path = argument_value(arguments, "output");
    if (!path || string_equal(path, "-")) {
        return produce(arguments, request, stdout, err);
    }

    FILE *draft = file_open_temporary(err);
    if (!draft) {
        return false;
    }
    bool ok = produce(arguments, request, draft, err) && file_replace_with(path, draft, err);
    fclose(draft);
    return ok;
}

static bool run_export(const arguments *arguments, error *err) {
    arena names = {0};
    export_request request;
    text notes = {0};
    bool ok = remote_replaces_database(arguments, err) && read_request(arguments, &names, &request, err);
    request.notes = &notes;
    ok = ok && deliver(arguments, &request, err);
    fputs(ok ? text_string(&notes) : "", stderr);
    text_free(&notes);
    arena_free(&names);
    return ok;
}

const command export_command = {
    .name = "export",
    .operands = "[FAMILY]...",
    .max_operands = SIZE_MAX,
    .summary = "Write the winners as a C header, a CUDA file, a GPU MODE submission or data",
    .options =
        (const option[]){
            {.name = "format", .value = "header|cuda|submission|jsonl|csv|t4", .help = "default: header"},
            {.name = "family", .value = "FAMILY", .help = "the same as an operand: only this family", .repeats = true},
            {.name = "gpu", .value = "NAME", .help = "only this GPU model", .repeats = true},
            {.name = "cc", .value = "8.0", .help = "with cuda, only this compute capability, tuned or not"},
            {.name = "shape",
             .value = "S",
             .help = "with cuda or submission, only this shape's kernels",
             .repeats = true},
            {.name = "leaderboard", .value = "NAME", .help = "with submission, GPU MODE's board, such as qr_v2"},
            {.name = "l2", .value = "cold|warm", .help = "which winners go into all formats but jsonl (default: cold)"},
            {.name = "max-configs", .value = "K", .help = "only the best K configurations, and say what that costs"},
            OPTION_INTERCONNECT,
            OPTION_REVISION,
            {.name = "trials", .help = "every trial, the history and the reports too"},
            {.name = "since", .value = "TIME", .help = "of those, only the ones from this time on"},
            {.name = "output", .value = "FILE", .help = "default: standard output", .letter = 'o'},
            OPTION_DB,
            OPTIONS_REMOTE("export this server's results, not a database's"),
            {0},
        },
    .run = run_export,
};
