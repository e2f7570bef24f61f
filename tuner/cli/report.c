#include "db/store/reports.h"
#include "tuner/cli/reporting.h"
#include "tuner/cli/stored.h"

static bool run(const arguments *arguments, error *err) {
    int64_t back = 0;
    if (!argument_integer(arguments, "back", 0, INT16_MAX, &back, err) || !reporting_check(arguments, err)) {
        return false;
    }

    store *store = stored_open(arguments, err);
    json_t *newest = store ? reports_list(store, 0, back + 1, err) : NULL;
    store_close(store);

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
            OPTIONS_REPORTING,
            {0},
        },
    .run = run,
};
