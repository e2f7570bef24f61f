#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "db/store/pruning.h"
#include "db/store/timestamp.h"
#include "kernels/compile/cache.h"
#include "tuner/cli/stored.h"
#include "tuner/nightly/state.h"

static const double default_age_s = 30 * 86400;
static const double mebibyte = 1 << 20;

/* A host that only works for a server has a cache and logs, but no database, whatever $TUNER_DB says. */
static bool prune_database(const arguments *arguments, int64_t before, pruning *result, error *err) {
    const char *path = argument_value(arguments, "db");
    store *store = store_open(path, path ? STORE_READ : STORE_READ_IF_ANY, err);
    TRY(store);
    bool exists = store_exists(store);
    if (!exists) {
        fprintf(stderr, "note: there is no database to prune%s%s\n", store_path(store)[0] ? " at " : "",
                store_path(store));
    }
    store_close(store);

    *result = (pruning){0};
    store = exists ? store_open(path, STORE_WRITE, err) : NULL;
    bool ok = !exists || (store && store_prune(store, before, result, err));
    store_close(store);
    return ok;
}

static bool prune_cache(cache_usage *result, error *err) {
    cache cache;
    bool ok = cache_open(&cache, err) && cache_trim(&cache, result, err);
    cache_close(&cache);
    return ok;
}

static bool run(const arguments *arguments, error *err) {
    double age_s = default_age_s;
    TRY(argument_duration(arguments, "older-than", &age_s, err));
    int64_t before = (int64_t)fmax(0, (double)timestamp_now() - 1e6 * age_s);

    const char *state = argument_value(arguments, "state");
    pruning dropped;
    cache_usage cached;
    int64_t logs = 0;
    TRY(prune_cache(&cached, err));
    TRY(state ? state_prune_logs(state, before, &logs, err) : state_prune_usual_logs(before, &logs, err));
    TRY(prune_database(arguments, before, &dropped, err));

    if (argument_given(arguments, "json")) {
        return command_print_json(json_pack("{s{sI sI sI sI} s{sI sI} s{sI sI}}", "dropped", "trials",
                                            (json_int_t)dropped.trials, "jobs", (json_int_t)dropped.jobs, "reports",
                                            (json_int_t)dropped.reports, "task_logs", (json_int_t)logs,
                                            "database_bytes", "before", (json_int_t)dropped.bytes_before, "after",
                                            (json_int_t)dropped.bytes_after, "cache_bytes", "before",
                                            (json_int_t)cached.kept_bytes + (json_int_t)cached.dropped_bytes, "after",
                                            (json_int_t)cached.kept_bytes),
                                  err);
    }
    printf("Dropped %" PRId64 " trials, %" PRId64 " jobs, %" PRId64 " reports and %" PRId64 " task logs.\n"
           "The database went from %.1f to %.1f MiB, and the compile cache from %.1f to %.1f MiB.\n",
           dropped.trials, dropped.jobs, dropped.reports, logs, (double)dropped.bytes_before / mebibyte,
           (double)dropped.bytes_after / mebibyte, (double)(cached.kept_bytes + cached.dropped_bytes) / mebibyte,
           (double)cached.kept_bytes / mebibyte);
    return true;
}

const command prune_command = {
    .name = "prune",
    .summary = "Drop old trials and logs, never a winner or its history",
    .options =
        (const option[]){
            {.name = "older-than", .value = "TIME", .help = "such as 12h or 90d (default: 30d)"},
            {.name = "state", .value = "FOLDER", .help = "as given to nightly, for the logs of Slurm's tasks"},
            OPTION_DB,
            OPTION_JSON,
            {0},
        },
    .run = run,
};
