#include <stdlib.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/files.h"
#include "db/lookup/answer.h"
#include "db/store/families.h"
#include "db/store/timestamp.h"
#include "tuner/cli/remote.h"
#include "tuner/cli/stored.h"

static const char **read_all(const arguments *arguments, const char *option, arena *arena, size_t *count, error *err) {
    *count = argument_count(arguments, option);
    const char **values = arena_new(arena, const char *, *count, err);
    for (size_t i = 0; values && i < *count; i++) {
        values[i] = argument_at(arguments, option, i);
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
    };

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

/* An export of nothing, or of a manifest as it no longer is, must not replace a good file. */
static bool check_source(const arguments *arguments, store *store, error *err) {
    if (argument_given(arguments, "db") && !store_exists(store)) {
        return error_set(err, ERROR_NOT_FOUND, "%s: no such file", store_path(store));
    }

    bool ok = true;
    for (size_t i = 0; ok && i < argument_count(arguments, "family"); i++) {
        const char *typed = argument_at(arguments, "family", i);
        family *named = stored_family(store, typed, err);
        family *stored = named ? families_load(store, named->name, err) : NULL;
        ok = stored &&
             (digest_equal(&named->revision_id, &stored->revision_id) ||
              error_set(err, ERROR_INVALID,
                        "%s has changed since it was tuned; tune it again, or export it as it was with --family %s",
                        typed, named->name));
        family_free(stored);
        family_free(named);
    }
    return ok;
}

static bool produce(const arguments *arguments, const export_request *request, FILE *out, error *err) {
    token token;
    remote remote;
    if (!remote_from_arguments(arguments, &token, &remote, err)) {
        return false;
    }
    if (remote.url) {
        return client_export(&remote, request, out, err);
    }

    const char *path = argument_value(arguments, "output");
    store *store = stored_open(arguments, err);
    bool ok = store && check_source(arguments, store, err) &&
              (!path || !is_same_file(path, store_path(store)) ||
               error_set(err, ERROR_USAGE, "%s is the database itself; name another file with -o", path)) &&
              export_write(store, request, out, err);
    store_close(store);
    return ok;
}

/* A file is replaced only by a whole export. */
static bool deliver(const arguments *arguments, const export_request *request, error *err) {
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

static bool run(const arguments *arguments, error *err) {
    arena names = {0};
    export_request request;
    bool ok = remote_replaces_database(arguments, err) && read_request(arguments, &names, &request, err) &&
              deliver(arguments, &request, err);
    arena_free(&names);
    return ok;
}

const command export_command = {
    .name = "export",
    .summary = "Write the winners as a C header, one CUDA file, JSON Lines, CSV or T4",
    .options =
        (const option[]){
            {.name = "format", .value = "header|cuda|jsonl|csv|t4", .help = "default: header"},
            {.name = "family", .value = "FAMILY", .help = "only this family", .repeats = true},
            {.name = "gpu", .value = "NAME", .help = "only this GPU model", .repeats = true},
            {.name = "shape", .value = "S", .help = "with cuda, only the kernels of this shape", .repeats = true},
            {.name = "l2", .value = "cold|warm", .help = "which winners go into all formats but jsonl (default: cold)"},
            {.name = "trials", .help = "every trial, the history and the reports too"},
            {.name = "since", .value = "TIME", .help = "of those, only the ones from this time on"},
            {.name = "output", .value = "FILE", .help = "default: standard output", .letter = 'o'},
            OPTION_DB,
            OPTIONS_REMOTE("export this server's results, not a database's"),
            {0},
        },
    .run = run,
};
