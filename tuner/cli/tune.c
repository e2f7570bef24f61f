#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"
#include "kernels/plan/verification.h"
#include "tuner/check/notes.h"
#include "tuner/cli/interrupts.h"
#include "tuner/cli/progress.h"
#include "tuner/cli/rank_options.h"
#include "tuner/cli/summary.h"
#include "tuner/cli/upload.h"
#include "tuner/workers/compile_pool.h"

static const double default_budget_s = 60;
static const double default_range_budget_s = 120;
static const double default_run_limit_s = 10;

/* What one command tunes. */
typedef struct {
    shape_list shapes;
    ARRAY(shape_range) ranges;
} targets;

static bool read_options(const arguments *arguments, tuning_options *options, tuning_budget *budget, error *err) {
    int64_t trials = 0;
    int64_t seed = 0;
    int64_t device = 0;
    int64_t ranks = 1;
    *budget = (tuning_budget){.seconds = INFINITY};
    *options = (tuning_options){
        .database = argument_value(arguments, "db"),
        .share_gpu = argument_given(arguments, "share-gpu"),
        .run_limit_s = default_run_limit_s,
        .strategy = argument_value(arguments, "strategy"),
        .config = argument_value(arguments, "config"),
        .l2 = argument_given(arguments, "warm") ? L2_WARM : L2_COLD,
        .no_profile = argument_given(arguments, "no-profile"),
        .fresh = argument_given(arguments, "fresh"),
        .stop = &interrupted,
        .on_progress = progress_show,
        .on_notice = progress_notice,
    };

    TRY(argument_duration(arguments, "budget", &budget->seconds, err));
    TRY(argument_integer(arguments, "trials", 1, INT64_MAX, &trials, err));
    TRY(argument_integer(arguments, "seed", 0, INT64_MAX, &seed, err));
    TRY(argument_integer(arguments, "device", 0, INT16_MAX, &device, err));
    TRY(argument_integer(arguments, "ranks", 1, FAMILY_MAX_RANKS, &ranks, err));
    TRY(argument_duration(arguments, "timeout", &options->run_limit_s, err));
    TRY(argument_duration(arguments, "check-time", &options->check_time_s, err));
    TRY(target_pool_options(arguments, &options->compile_workers, &options->compile_limit_s, err));

    budget->trials = (uint64_t)trials;
    options->seed = (uint64_t)seed;
    options->device = (int)device;
    options->ranks = (int)ranks;
    return true;
}

/* A shape or a range that is unfit or too large does not stop the others. */
static bool spares_the_rest(const error *err) {
    return err->code == ERROR_INVALID || err->code == ERROR_LIMIT;
}

/* Each shape gets an equal share of the time that is left, so what one leaves unused goes to the rest. */
static bool tune_shapes(tuning *session, const targets *targets, tuning_budget budget, progress_display *display,
                        tuning_report *reports, summary *results, error *err) {
    const shape_list *shapes = &targets->shapes;
    double deadline_s = clock_now_s() + budget.seconds;
    error last_failure = {0};
    bool ok = true;

    for (size_t i = 0; i < shapes->count && !interrupted; i++) {
        budget.seconds =
            (deadline_s - clock_now_s()) / (double)(shapes->count - i + RANGE_SHARES * targets->ranges.count);
        display->shape_number = i + 1;
        display->shape_budget_s = budget.seconds;
        if (tuning_run(session, &shapes->items[i], budget, &reports[results->count], err)) {
            progress_conclude(display, results->family, &reports[results->count++]);
            continue;
        }

        progress_clear(display);
        ok = shape_blame(results->family, &shapes->items[i], err);
        TRY(spares_the_rest(err));
        if (i + 1 < shapes->count + targets->ranges.count) {
            progress_notice(display, err->message);
        }
        last_failure = *err;
    }
    *err = last_failure;
    return ok;
}

static bool blame_range(const family *family, const shape_range *range, error *err) {
    text spelt = {0};
    shape_range_format(family, range, &spelt);
    error_prefix(err, "in %s", text_string(&spelt));
    text_free(&spelt);
    return false;
}

static bool tune_ranges(tuning *session, const targets *targets, tuning_budget budget, progress_display *display,
                        range_report *reports, summary *results, error *err) {
    double deadline_s = clock_now_s() + budget.seconds;
    error last_failure = {0};
    bool ok = true;

    for (size_t i = 0; i < targets->ranges.count && !interrupted; i++) {
        budget.seconds = fmax(deadline_s - clock_now_s(), 1e-3) / (double)(targets->ranges.count - i);
        display->shape_number = targets->shapes.count + i + 1;
        range_options options = {budget, progress_show_range, display};
        range_report report;
        bool is_tuned = range_tune(session, &targets->ranges.items[i], &options, &report, err);
        progress_clear(display);
        if (is_tuned) {
            reports[results->range_count++] = report;
            continue;
        }

        range_report_free(&report);
        ok = blame_range(results->family, &targets->ranges.items[i], err);
        TRY(spares_the_rest(err));
        if (i + 1 < targets->ranges.count) {
            progress_notice(display, err->message);
        }
        last_failure = *err;
    }
    *err = last_failure;
    return ok;
}

static bool check_every_shape_has_a_winner(const summary *results, error *err) {
    if (interrupted) {
        return error_set(err, ERROR_UNAVAILABLE,
                         "interrupted; what was measured is kept, and the same command resumes");
    }
    for (size_t i = 0; i < results->count; i++) {
        const tuning_report *report = &results->reports[i];
        bool shared = results->environment.interconnect == INTERCONNECT_SHARED_GPU;
        if (shared ? report->outcomes[OUTCOME_OK] == 0 : !report->has_winner) {
            error_set(err, ERROR_NOT_FOUND, "%s",
                      report->undecided ? "the stored winner could not be measured, so it stays"
                      : report->remark_count > 0 && report->remarks[0].kind == REMARK_ODD_DEFAULT
                          ? "the default configuration is the odd one out; give the family a \"reference\""
                          : "no configuration passed");
            return shape_blame(results->family, &report->shape, err);
        }
    }
    for (const range_report *range = results->ranges; range < results->ranges + results->range_count; range++) {
        TRY(range_report_check(range, err) || blame_range(results->family, &range->range, err));
    }
    return true;
}

static void suggest_alternatives(error *err) {
    if (err->code == ERROR_UNAVAILABLE && !interrupted) {
        error_set(err, ERROR_UNAVAILABLE,
                  "%s\nTuning needs a GPU. Without one, `check` compiles a family, `space` and `render` show its "
                  "variants, and `import`, `best`, `serve` and `export` work on results measured elsewhere.",
                  err->message);
    }
}

static void note_assumed_fills(const family *family, const targets *targets, const gpu_model *gpu,
                               progress_display *display) {
    problem first = {family, targets->shapes.count > 0 ? targets->shapes.items[0] : targets->ranges.items[0].high,
                     *gpu};
    text assumed = {0};
    if (targets->shapes.count > 0 || shape_range_complete(family, &targets->ranges.items[0], &first.shape)) {
        fills_describe_assumed(&first, &assumed);
    }
    if (assumed.length > 0) {
        progress_notice(display, assumed.data);
    }
    text_free(&assumed);
}

/* Closes the session. */
static bool tune_and_report(const arguments *arguments, tuning *session, const targets *targets, tuning_budget budget,
                            progress_display *display, summary results, error *err) {
    double deadline_s = clock_now_s() + budget.seconds;
    tuning_report *reports = calloc(targets->shapes.count + 1, sizeof *reports);
    range_report *ranges = calloc(targets->ranges.count + 1, sizeof *ranges);
    results.reports = reports;
    results.ranges = ranges;
    display->shape_count = targets->shapes.count + targets->ranges.count;

    bool ok = reports && ranges ? tune_shapes(session, targets, budget, display, reports, &results, err)
                                : error_out_of_memory(err);
    budget.seconds = deadline_s - clock_now_s();
    if (ranges && (ok || spares_the_rest(err))) {
        error own;
        bool is_tuned = tune_ranges(session, targets, budget, display, ranges, &results, &own);
        *err = is_tuned ? *err : own;
        ok &= is_tuned;
    }
    tuning_close(session);

    if (results.count + results.range_count > 0) {
        bool as_json = argument_given(arguments, "json");
        ok &= as_json ? command_print_json(summary_to_json(&results), err) : summary_print(&results, err);
    }
    ok = ok && check_every_shape_has_a_winner(&results, err);
    for (size_t i = 0; i < results.range_count; i++) {
        range_report_free(&ranges[i]);
    }
    free(ranges);
    free(reports);
    return ok;
}

static bool tune(const arguments *arguments, const family *family, const targets *targets, tuning_options options,
                 tuning_budget budget, error *err) {
    upload upload;
    TRY(upload_prepare(arguments, &upload, err));
    options.database = upload.database_path;
    family_print_notes(family, stderr);
    progress_display display = progress_begin();
    options.context = &display;
    catch_interrupts();

    tuning *session = tuning_open(family, &options, err);
    if (!session) {
        if (options.ranks == 1) {
            suggest_alternatives(err);
        }
        return false;
    }

    summary results = {.family = family, .environment = *tuning_environment(session), .l2 = options.l2};
    note_assumed_fills(family, targets, &results.environment.gpu, &display);
    bool ok = tune_and_report(arguments, session, targets, budget, &display, results, err);
    return upload_send(&upload, family->name, err) && ok;
}

static bool add_range(const family *family, shape_range range, int ranks, targets *targets, error *err) {
    return shape_range_set_world(family, ranks, &range, err) && array_push(&targets->ranges, range, err);
}

/* What the command line names, or else all that the manifest does. */
static bool read_targets(const arguments *arguments, const family *family, const tuning_options *options,
                         targets *targets, error *err) {
    bool names_shapes = argument_given(arguments, "shape");
    size_t given = argument_count(arguments, "range");
    TRY(given == 0 || !options->share_gpu ||
        error_set(err, ERROR_USAGE, "--range needs times, and --share-gpu gives none"));
    for (size_t i = 0; i < given; i++) {
        shape_range typed;
        TRY(shape_range_parse(family, argument_at(arguments, "range", i), &typed, err));
        TRY(add_range(family, typed, options->ranks, targets, err));
    }
    for (size_t i = 0; given == 0 && !names_shapes && !options->share_gpu && i < family->range_count; i++) {
        TRY(add_range(family, family->ranges[i], options->ranks, targets, err));
    }

    TRY((given > 0 && !names_shapes) || rank_shapes(arguments, family, options->ranks, &targets->shapes, err));
    return targets->shapes.count + targets->ranges.count > 0 ||
           error_set(err, ERROR_USAGE, "%s lists no \"shapes\", so give one with --shape, or a --range", family->name);
}

static bool run_tune(const arguments *arguments, error *err) {
    tuning_options options;
    tuning_budget budget;
    TRY(read_options(arguments, &options, &budget, err));

    family *opened = catalog_open(argument_value(arguments, NULL), err);
    targets targets = {0};
    bool ok = opened && read_targets(arguments, opened, &options, &targets, err);
    if (!argument_given(arguments, "budget") && !argument_given(arguments, "trials")) {
        budget.seconds =
            (targets.shapes.count > 0) * default_budget_s + (double)targets.ranges.count * default_range_budget_s;
    }
    ok = ok && tune(arguments, opened, &targets, options, budget, err);
    free(targets.shapes.items);
    free(targets.ranges.items);
    family_free(opened);
    return ok;
}

static const option options[] = {
    OPTION_SHAPES,
    {.name = "range",
     .value = "R",
     .help = "every shape between bounds, such as batch=1..2000,n=8..4096",
     .repeats = true},
    {.name = "budget", .value = "TIME", .help = "in all (default: 60s for shapes and 2m a range; none with --trials)"},
    {.name = "trials", .value = "N", .help = "stop at N results per shape, counting those of earlier runs"},
    {.name = "config", .value = "C", .help = "measure this one in any case, such as BLOCK=256,ITEMS=4"},
    {.name = "strategy", .value = "NAME", .help = "how to search: guided (the default), local, random or exhaustive"},
    {.name = "seed", .value = "N", .help = "for the search (default: 0)"},
    {.name = "device", .value = "I", .help = "the GPU's number (default: 0)"},
    OPTIONS_RANKS,
    OPTION_JOBS,
    {.name = "timeout", .value = "TIME", .help = "for one run of a variant (default: 10s)"},
    OPTION_COMPILE_TIMEOUT,
    {.name = "check-time", .value = "TIME", .help = "to try each winner at other shapes (default: 1.2s)"},
    {.name = "warm", .help = "do not flush L2 before each sample; such winners are kept apart"},
    {.name = "no-profile", .help = "do not collect counters and times per step for winners"},
    {.name = "fresh", .help = "measure again what the database already has"},
    OPTION_DB,
    OPTIONS_REMOTE("send the results to this server too"),
    OPTION_JSON,
    {0},
};

const command tune_command = {
    .name = "tune",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Find the fastest correct configuration for each shape on this GPU",
    .options = options,
    .run = run_tune,
};
