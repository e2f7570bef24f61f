#include "tuner/range/range_run.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "db/store/trials.h"
#include "kernels/model/shape.h"

enum {
    MOST_WITH_REMARKS = 4,
    MOST_UNFIT_IN_A_ROW = 12
};

bool range_run_is_over(const range_run *range_run, double deadline_s) {
    return *range_run->tuning_options->stop || clock_now_s() >= deadline_s;
}

double range_run_compile_s(const range_run *range_run) {
    const tuning_report *totals = &range_run->report->totals;
    return totals->kernels_compiled > 0 ? totals->compiling_s / (double)totals->kernels_compiled : 0;
}

problem range_run_problem(const range_run *range_run, const shape *shape) {
    return (problem){range_run->run->family, *shape, range_run->gpu};
}

void range_run_show(const range_run *range_run, const char *stage) {
    const range_options *options = range_run->options;
    const time_table *table = &range_run->table;
    range_progress progress = {range_run->run->family, &range_run->chooser.range, stage, .shapes = table->rows.count};
    progress.left_s = fmax(range_run->started_s + options->budget.seconds - clock_now_s(), 0);
    for (int column = 0; column < (int)table->columns.count; column++) {
        bool leads = false;
        for (size_t i = 0; i < table->rows.count; i++) {
            leads |= table->rows.items[i].leader == column;
        }
        progress.configs += leads;
    }
    if (options->on_progress) {
        options->on_progress(options->context, &progress);
    }
}

static bool bar_if_wrong(const shape *shape, outcome outcome, void *column, error *err) {
    (void)shape;
    (void)err;
    ((table_column *)column)->is_barred |= outcome == OUTCOME_WRONG || outcome == OUTCOME_CRASHED;
    return true;
}

bool range_run_bar_if_wrong(range_run *range_run, int column, error *err) {
    table_column *own = &range_run->table.columns.items[column];
    TRY(trials_visit_failures(range_run->run, &own->config, bar_if_wrong, own, err));
    if (own->is_barred) {
        time_table_refresh(&range_run->table);
    }
    return true;
}

bool range_run_put_column(range_run *range_run, const config *config, int *column, error *err) {
    size_t count = range_run->table.columns.count;
    TRY(time_table_put_column(&range_run->table, config, column, err));
    return range_run->table.columns.count == count || range_run_bar_if_wrong(range_run, *column, err);
}

bool range_run_put_row(range_run *range_run, const shape *shape, size_t *row, error *err) {
    problem there = range_run_problem(range_run, shape);
    TRY(time_table_put_row(&range_run->table, shape, row, err));
    return range_run_put_column(range_run, problem_default(&there), &range_run->table.rows.items[*row].fallback, err);
}

bool range_run_account(range_run *range_run, const tuning_report *report, error *err) {
    range_report *whole = range_run->report;
    tuning_report_add(&whole->totals, report);
    if (whole->totals.first_failure.outcome == OUTCOME_OK && report->first_failure.outcome != OUTCOME_OVER_LIMIT) {
        whole->totals.first_failure = report->first_failure;
    }

    bool has_new_kind = false;
    for (size_t i = 0; i < report->remark_count; i++) {
        bool is_repeat = false;
        for (size_t j = 0; j < whole->with_remarks.count; j++) {
            const tuning_report *earlier = &whole->with_remarks.items[j];
            for (size_t k = 0; k < earlier->remark_count; k++) {
                is_repeat |= earlier->remarks[k].kind == report->remarks[i].kind;
            }
        }
        has_new_kind |= !is_repeat;
    }
    return !has_new_kind || whole->with_remarks.count == MOST_WITH_REMARKS ||
           array_push(&whole->with_remarks, *report, err);
}

bool range_run_skip_shape(range_run *range_run, const shape *shape, error *err) {
    range_report *report = range_run->report;
    shape_blame(range_run->run->family, shape, err);
    TRY(err->code == ERROR_INVALID || err->code == ERROR_LIMIT || err->code == ERROR_DEVICE);
    TRY(++range_run->unfit_in_a_row < MOST_UNFIT_IN_A_ROW);
    if (report->shapes_unfit++ == 0) {
        report->first_unfit = *err;
    }
    return true;
}

static bool store_row(const range_run *range_run, const table_row *row, error *err) {
    cross_row stored = {row->shape, range_run->tuning_options->l2, row->is_searched, {0}};
    bool ok = true;
    for (size_t i = 0; ok && i < row->times_us.count; i++) {
        double time_us = row->times_us.items[i];
        cross_time timed = {range_run->table.columns.items[i].config, isinf(time_us) ? 0 : time_us};
        ok = !(time_us > 0) || array_push(&stored.times, timed, err);
    }
    ok = ok && (stored.times.count == 0 || cross_times_put(range_run->run, &stored, err));
    free(stored.times.items);
    return ok;
}

/* Of those that are columns. */
static bool enter_times(range_run *range_run, size_t row, const sample *sample, error *err) {
    for (size_t i = 0; i < sample->times.count; i++) {
        const cross_time *timed = &sample->times.items[i];
        int column = time_table_find_column(&range_run->table, &timed->config);
        if (column != NO_COLUMN) {
            TRY(time_table_set(&range_run->table, row, column, timed->time_us > 0 ? timed->time_us : INFINITY, err));
            TRY(timed->time_us > 0 || range_run_bar_if_wrong(range_run, column, err));
        }
    }
    return true;
}

/* The fastest that is no column, if it beats the row's leader by enough. */
static const cross_time *find_new_column(const time_table *table, const table_row *row, const sample *sample) {
    const cross_time *found = NULL;
    double to_beat_us = row->leader == NO_COLUMN ? INFINITY : time_table_get(row, row->leader) / notable_gain;
    for (size_t i = 0; i < sample->times.count; i++) {
        const cross_time *timed = &sample->times.items[i];
        if (timed->time_us > 0 && timed->time_us < to_beat_us &&
            time_table_find_column(table, &timed->config) == NO_COLUMN) {
            found = timed;
            to_beat_us = timed->time_us;
        }
    }
    return found;
}

bool range_run_take_sample(range_run *range_run, size_t row, const sample *sample, error *err) {
    time_table *table = &range_run->table;
    table_row *own = &table->rows.items[row];
    range_run->unfit_in_a_row = 0;
    TRY(enter_times(range_run, row, sample, err));

    /* More than one is taken only while they turn out to be barred. */
    for (const cross_time *added = NULL; (added = find_new_column(table, own, sample));) {
        int column = NO_COLUMN;
        TRY(range_run_put_column(range_run, &added->config, &column, err));
        TRY(time_table_set(table, row, column, added->time_us, err));
        own->discovered = column;
    }

    if (own->trial_s == 0 && sample->report.new_trials > 0) {
        problem there = range_run_problem(range_run, &own->shape);
        own->trial_s = sample->report.measuring_s / (double)sample->report.new_trials;
        own->flops = problem_work(&there).flops;
    }
    return store_row(range_run, own, err);
}

void range_run_relate(const range_run *range_run, sample_request *request, shape related[MAX_RELATED]) {
    const time_table *table = &range_run->table;
    int32_t place[MAX_PLACE_WIDTH];
    time_table_place(table, &request->shape, place);

    size_t nearest[16 * MAX_RELATED];
    size_t count = time_table_nearest(table, place, nearest, sizeof nearest / sizeof *nearest);
    request->related = related;
    for (size_t i = 0; i < count && request->related_count < MAX_RELATED; i++) {
        const table_row *row = &table->rows.items[nearest[i]];
        if (row->is_searched && !shape_equal(&row->shape, &request->shape)) {
            related[request->related_count++] = row->shape;
        }
    }
}
