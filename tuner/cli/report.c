#include "db/store/reports.h"
#include "tuner/cli/remote.h"
#include "tuner/cli/reporting.h"
#include "tuner/cli/stored.h"

static json_t *load_newest(const arguments *arguments, int64_t count, error *err) {
    token token;
    remote server;
    TRY_OR(remote_replaces_database(arguments, err), return NULL);
    TRY_OR(remote_from_arguments(arguments, &token, &server, err), return NULL);
    if (server.url) {
        return client_reports(&server, count, err);
    }

    store *store = stored_open(arguments, err);
    json_t *newest = store ? reports_list(store, 0, count, err) : NULL;
    store_close(store);
    return newest;
}

static bool run(const arguments *arguments, error *err) {
    int64_t back = 0;
    TRY(argument_integer(arguments, "back", 0, INT16_MAX, &back, err));
    TRY(reporting_check(arguments, err));

    json_t *newest = load_newest(arguments, back + 1, err);
    const json_t *body = json_object_get(json_array_get(newest, (size_t)back), "body");
    nightly_report report = report_from_json(body);
    bool ok =
        newest && (body ? reporting_show(arguments, &report, err)
                        : error_set(err, ERROR_NOT_FOUND, "the database has %zu reports; `tuner nightly` adds one",
                                    json_array_size(newest)));
    report_free(&report);
    json_decref(newest);
    return ok;
}

const command report_command = {
    .name = "report",
    .summary = "Show the last nightly report",
    .options =
        (const option[]){
            {.name = "back", .value = "N", .help = "the one N nights before it"},
            OPTION_DB,
            OPTIONS_REMOTE("use this server, not a database"),
            OPTIONS_REPORTING,
            {0},
        },
    .run = run,
};
