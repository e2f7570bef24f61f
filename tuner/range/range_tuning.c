#include "tuner/range/range_tuning.h"

#include <stdlib.h>

#include "base/clock.h"
#include "tuner/range/costs.h"

/* Of the free memory. The rest is for guard bands, loaded code, and the scratch of several finalists. */
static const double usable_memory = 0.8;

/* By when each stage ends, as a part of the budget. The rest goes to the shapes that were served poorly. */
static const double last_exploration_by = 0.7;
static const double decided_by = 0.74;
static const double scored_by = 0.93;

static double moment(const range_run *range_run, double part) {
    return range_run->started_s + part * range_run->options->budget.seconds;
}

/* What deciding will take is only guessed, so whatever it leaves goes back to exploring. */
static bool explore_and_decide(range_run *range_run, error *err) {
    const tuning_options *options = range_run->tuning_options;
    do {
        TRY(range_run_explore(range_run, moment(range_run, decided_by), err));
        TRY(ranges_put(range_run->run, options->l2, &range_run->chooser.range, &(held_out_score){0}, err));
        TRY(*options->stop || range_run_decide(range_run, moment(range_run, decided_by), err));
    } while (!range_run->exploration.is_complete &&
             !range_run_is_over(range_run, moment(range_run, last_exploration_by) - range_run_deciding_s(range_run)));
    return true;
}

static bool run_stages(range_run *range_run, error *err) {
    const volatile sig_atomic_t *stop = range_run->tuning_options->stop;
    size_t free_bytes = 0;
    TRY(tuning_free_bytes(range_run->tuning, &free_bytes, err));
    range_run->usable_bytes = usable_memory * (double)free_bytes;

    TRY(range_run_resume(range_run, err));
    TRY(explore_and_decide(range_run, err));

    TRY(*stop || range_run_hold_out(range_run, moment(range_run, scored_by), err));
    if (*stop) {
        return true;
    }
    TRY(range_run_cross_time(range_run, moment(range_run, (2 * scored_by + 1) / 3), err));
    return range_run_decide(range_run, moment(range_run, 1), err);
}

static void summarize(range_run *range_run) {
    time_table *table = &range_run->table;
    range_report *report = range_run->report;
    columns_clear_spare(table);
    for (size_t i = 0; i < table->rows.count; i++) {
        const table_row *row = &table->rows.items[i];
        bool is_first_of_its_config = row->is_decided;
        for (size_t j = 0; j < i; j++) {
            is_first_of_its_config &=
                !table->rows.items[j].is_decided || table->rows.items[j].incumbent != row->incumbent;
        }
        bool is_open = !row->is_decided && !row->is_unfit;
        bool has_failed = row->leader == NO_COLUMN && row->is_searched;
        report->shapes += row->is_decided;
        report->configs += is_first_of_its_config;
        report->shapes_without_winner += is_open && has_failed;
        report->shapes_pending += is_open && !has_failed;
    }
    report->totals.elapsed_s = clock_now_s() - range_run->started_s;
}

bool range_tune(tuning *tuning, const shape_range *range, const range_options *options, range_report *report,
                error *err) {
    *report = (range_report){.range = *range};
    const run *run = tuning_stored_run(tuning);
    range_run range_run = {
        .tuning = tuning,
        .run = run,
        .tuning_options = tuning_options_of(tuning),
        .options = options,
        .report = report,
        .table = time_table_begin(run->family->dimension_count),
        .gpu = tuning_environment(tuning)->gpu,
        .started_s = clock_now_s(),
    };
    range_run.chooser = (shape_chooser){
        run->family, *range, range_run.gpu.sm_count, {range_run.tuning_options->seed}, shape_legalize_and_cost,
        &range_run};

    bool ok = run_stages(&range_run, err);
    summarize(&range_run);
    time_table_free(&range_run.table);
    if (ok && report->shapes == 0 && report->shapes_unfit > 0) {
        *err = report->first_unfit;
        return false;
    }
    return ok;
}

void range_report_free(range_report *report) {
    free(report->with_remarks.items);
}

bool range_report_check(const range_report *report, error *err) {
    if (report->shapes_without_winner > 0) {
        return error_set(err, ERROR_NOT_FOUND, "at %zu shapes nothing passed that is right everywhere",
                         report->shapes_without_winner);
    }
    return report->shapes > 0 || error_set(err, ERROR_NOT_FOUND, "no shape has a winner yet");
}

void range_report_describe(const family *family, const range_report *report, const char *separator, text *out) {
    text_printf(out, "%zu %s at %zu %s%s", report->configs,
                report->configs == 1 ? "configuration wins" : "configurations win", report->shapes,
                report->shapes == 1 ? "shape" : "shapes", separator);
    json_t *held_out = held_out_to_json(family, &report->held_out);
    held_out_describe(held_out, separator, out);
    json_decref(held_out);
}
