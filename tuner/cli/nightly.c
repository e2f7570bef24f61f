#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/chars.h"
#include "tuner/cli/interrupts.h"
#include "tuner/cli/remote.h"
#include "tuner/cli/reporting.h"
#include "tuner/cli/target.h"
#include "tuner/nightly/cluster/cluster.h"
#include "tuner/nightly/report.h"
#include "tuner/nightly/state.h"

static const double default_run_limit_s = 10;
static const double default_patience_s = 60;

/* What a task of Slurm is given as it was typed. It starts in the same folder. */
static const char *const task_options[] = {"budget",   "threshold", "jobs",    "timeout",   "compile-timeout",
                                           "patience", "server",    "ca-file", "token-file"};

static void print_notice(void *context, const char *notice) {
    (void)context;
    fprintf(stderr, "%s\n", notice);
}

static bool read_threshold(const arguments *arguments, double *result, error *err) {
    const char *typed = argument_value(arguments, "threshold");
    if (!typed) {
        return true;
    }
    const char *end = NULL;
    double percent = string_to_double(typed, &end);
    if (end == typed || end[*end == '%'] || !isfinite(percent) || percent < 0) {
        return error_set(err, ERROR_USAGE, "--threshold takes a percentage such as 3 or 2.5%%, not \"%s\"", typed);
    }
    *result = percent / 100;
    return true;
}

static bool check_combination(const arguments *arguments, error *err) {
    bool on_slurm = argument_given(arguments, "slurm");
    bool is_task = argument_given(arguments, "task");
    if (on_slurm && is_task) {
        return error_set(err, ERROR_USAGE, "give either --slurm or --task");
    }
    if ((on_slurm || is_task) && !argument_given(arguments, "server")) {
        return error_set(err, ERROR_USAGE,
                         "--%s needs --server URL: nodes cannot share a SQLite file, so run `tuner serve`",
                         on_slurm ? "slurm" : "task");
    }
    const char *url = argument_value(arguments, "server");
    if (on_slurm && url && !string_equal(url, url_shown(url).text)) {
        return error_set(err, ERROR_USAGE,
                         "--slurm would write the URL's password into a script that others can read; use --token-file");
    }
    return remote_replaces_database(arguments, err) && reporting_check(arguments, err);
}

static bool run_on_slurm(const arguments *arguments, const nightly_run *nightly, nightly_report *report, error *err) {
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
        return error_set_errno(err, "cannot find this program, for the tasks to run");
    }

    const char *words[2 * COUNT_OF(task_options) + 6] = {program, "nightly", "--state", nightly->state};
    char names[COUNT_OF(task_options)][32];
    size_t count = 4;
    for (size_t i = 0; i < COUNT_OF(task_options); i++) {
        if (argument_given(arguments, task_options[i])) {
            snprintf(names[i], sizeof names[i], "--%s", task_options[i]);
            words[count++] = names[i];
            words[count++] = argument_value(arguments, task_options[i]);
        }
    }
    words[count] = argument_value(arguments, NULL);
    return cluster_run(nightly, words, report, err);
}

static bool read_nightly_run(const arguments *arguments, nightly_plan *plan, nightly_run *result, error *err) {
    *result = (nightly_run){.plan = plan, .patience_s = default_patience_s, .shard = {0, 1}};
    tuning_options *tuning = &result->tuning;
    *tuning = (tuning_options){.database = argument_value(arguments, "db"),
                               .run_limit_s = default_run_limit_s,
                               .stop = &interrupted,
                               .on_notice = print_notice};
    TRY(argument_duration(arguments, "budget", &plan->budget_s, err));
    TRY(read_threshold(arguments, &plan->threshold, err));
    TRY(argument_duration(arguments, "patience", &result->patience_s, err));
    TRY(argument_duration(arguments, "timeout", &tuning->run_limit_s, err));
    return target_pool_options(arguments, &tuning->compile_workers, &tuning->compile_limit_s, err);
}

static bool run_plan(const arguments *arguments, nightly_plan *plan, nightly_report *report, error *err) {
    nightly_run nightly;
    TRY(read_nightly_run(arguments, plan, &nightly, err));

    token token;
    remote server;
    TRY(remote_from_arguments(arguments, &token, &server, err));
    server.never_retries = true; /* The run goes on without it, and uploads later. */
    nightly.server = server.url ? &server : NULL;

    state_path state;
    TRY(state_locate(argument_value(arguments, "state"), server.url ? url_shown(server.url).text : NULL,
                     nightly.tuning.database, &state, err));
    nightly.state = state.text;

    task_name name;
    if (argument_given(arguments, "task")) {
        TRY(cluster_parse_task(argument_value(arguments, "task"), &name, &nightly.shard, err));
        nightly.task_name = name.text;
    }

    catch_interrupts();
    TRY(argument_given(arguments, "slurm") ? run_on_slurm(arguments, &nightly, report, err)
                                           : nightly_run_execute(&nightly, report, err));
    return reporting_show(arguments, report, err) && report_check(report, err);
}

static bool run_nightly(const arguments *arguments, error *err) {
    TRY(check_combination(arguments, err));
    nightly_plan plan;
    nightly_report report = {0};
    bool ok =
        nightly_plan_load(argument_value(arguments, NULL), &plan, err) && run_plan(arguments, &plan, &report, err);
    report_free(&report);
    nightly_plan_free(&plan);
    return ok;
}

const command nightly_command = {
    .name = "nightly",
    .operands = "[PLAN.json]",
    .max_operands = 1,
    .summary = "Keep the winners current on every GPU within a time budget, and report what changed",
    .options =
        (const option[]){
            {.name = "budget", .value = "TIME", .help = "for the whole night (default: the plan's, else 1h)"},
            {.name = "threshold",
             .value = "PERCENT",
             .help = "slower by more is a regression (default: the plan's, else 3)"},
            OPTION_JOBS,
            {.name = "timeout", .value = "TIME", .help = "for one run of a variant (default: 10s)"},
            OPTION_COMPILE_TIMEOUT,
            OPTION_DB,
            OPTIONS_REMOTE("work for this server, not on a database"),
            {.name = "patience", .value = "TIME", .help = "to wait at the end for a server that is down (default: 1m)"},
            {.name = "slurm", .help = "run as a job array per GPU type, and wait for them"},
            {.name = "task", .value = "TYPE:I/N", .help = "take one share of the plan, as the tasks of --slurm do"},
            {.name = "state",
             .value = "FOLDER",
             .help = "for what outlives a kill; with --slurm, one that the nodes share"},
            OPTIONS_REPORTING,
            {0},
        },
    .run = run_nightly,
};
