/*
 * The third stage stores a winner for each row. A configuration has a winner's checks once, at one of its shapes. At
 * the others it is verified as any finalist is, and its evidence grows to take them in.
 */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "kernels/model/config.h"
#include "tuner/range/range_run.h"
#include "tuner/verify/reach/other_shapes.h"
#include "tuner/verify/reach/range.h"

enum {
    CHECKS_COMPILED_AHEAD = 4
};

static const double typical_check_time_s = 1.2;
static const double beyond_check_time_s = 0.2;
static const double least_final_s = 0.02;
static const double trials_of_a_final = 2;
static const double most_for_deciding = 0.35; /* Of the budget. */
static const double most_for_evidence = 0.05;
static const double quick_run_us = 1000;

static bool awaits_decision(const time_table *table, const table_row *row) {
    if (row->leader == NO_COLUMN || row->is_unfit || row->leader == row->challenger ||
        !leader_is_good_enough(table, row)) {
        return false;
    }
    return !row->is_decided ||
           !(time_table_get(row, row->incumbent) <= worthwhile_gain * time_table_get(row, row->leader));
}

static double finals_s(const time_table *table) {
    double total_s = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        const table_row *row = &table->rows.items[i];
        total_s += awaits_decision(table, row) ? least_final_s + trials_of_a_final * row->trial_s : 0;
    }
    return total_s;
}

/* The mean of a guess and of those so far. */
static double check_s(const range_run *range_run) {
    double asked_s = range_run->tuning_options->check_time_s;
    double guess_s =
        (asked_s > 0 ? asked_s : typical_check_time_s) + beyond_check_time_s + range_run_compile_s(range_run) / 2;
    return (guess_s + range_run->checks_s) / (double)(1 + range_run->check_count);
}

static double cost_of_deciding_s(range_run *range_run, size_t wanted_columns) {
    size_t unchecked = columns_mark_spare(&range_run->table, wanted_columns, SIZE_MAX);
    double total_s = (double)unchecked * check_s(range_run) + finals_s(&range_run->table);
    columns_clear_spare(&range_run->table);
    return total_s;
}

/* Columns that gain much come before any new row, however long their checks take. */
double range_run_deciding_s(range_run *range_run) {
    double budget_s = range_run->options->budget.seconds;
    if (isinf(budget_s)) {
        return 0;
    }
    double wanted_s = fmin(cost_of_deciding_s(range_run, SIZE_MAX), most_for_deciding * budget_s);
    return fmax(wanted_s, cost_of_deciding_s(range_run, 0)) + most_for_evidence * budget_s;
}

/* The winner may be the incumbent instead, which then has had its checks too. */
static bool take_winner(range_run *range_run, size_t position, const tuning_report *report, error *err) {
    table_row *row = &range_run->table.rows.items[position];
    row->is_decided = report->has_winner;
    if (!report->has_winner) {
        return true;
    }
    range_run->report->new_winners += report->winner_is_new;
    TRY(range_run_put_column(range_run, &report->winner.config, &row->incumbent, err));
    table_column *column = &range_run->table.columns.items[row->incumbent];
    if (!column->is_checked || evidence_covers(&report->evidence, &column->evidence)) {
        column->is_checked = true;
        column->evidence = report->evidence;
        column->evidence_has_grown = false;
    }
    return true;
}

static bool decide(range_run *range_run, size_t position, int column, error *err) {
    table_row *row = &range_run->table.rows.items[position];
    const table_column *own = &range_run->table.columns.items[column];
    tuning_report report;
    row->challenger = column;
    range_run_show(range_run, own->is_checked ? "storing winners" : "checking winners");
    if (!tuning_confirm(range_run->tuning, &row->shape, &own->config, own->is_checked ? &own->evidence : NULL, &report,
                        err)) {
        row->is_unfit = true;
        return range_run_skip_shape(range_run, &row->shape, err);
    }
    range_run->unfit_in_a_row = 0;

    TRY(range_run_account(range_run, &report, err));
    TRY(take_winner(range_run, position, &report, err));
    TRY(report.has_winner || report.undecided || time_table_set(&range_run->table, position, column, INFINITY, err));
    return range_run_bar_if_wrong(range_run, column, err);
}

/* Races show best where the GPU is full, and checks cost many runs: so the longest run that is still quick. */
static double fitness_for_checks(const table_row *row) {
    double time_us = time_table_get(row, row->leader);
    return time_us <= quick_run_us ? time_us : -time_us;
}

/* The rows at which the next few configurations are to have their checks. Gives their count. */
static size_t find_unchecked(const time_table *table, size_t found[CHECKS_COMPILED_AHEAD]) {
    for (size_t count = 0; count < CHECKS_COMPILED_AHEAD; count++) {
        double best = -INFINITY;
        for (size_t i = 0; i < table->rows.count; i++) {
            const table_row *row = &table->rows.items[i];
            bool is_wanted = awaits_decision(table, row) && !table->columns.items[row->leader].is_checked;
            for (size_t j = 0; j < count; j++) {
                is_wanted &= row->leader != table->rows.items[found[j]].leader;
            }
            if (is_wanted && fitness_for_checks(row) > best) {
                best = fitness_for_checks(row);
                found[count] = i;
            }
        }
        if (isinf(best)) {
            return count;
        }
    }
    return CHECKS_COMPILED_AHEAD;
}

static bool has_any_checked(const time_table *table) {
    bool any = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        any |= table->columns.items[i].is_checked && !table->columns.items[i].is_barred;
    }
    return any;
}

static bool prepare_checks(const range_run *range_run, size_t position, error *err) {
    const table_row *row = &range_run->table.rows.items[position];
    return tuning_prepare_checks(range_run->tuning, &row->shape, &range_run->table.columns.items[row->leader].config,
                                 err);
}

/* Up to half of the time is kept for the finals. */
static size_t affordable_checks(const range_run *range_run, double deadline_s) {
    double left_s = deadline_s - clock_now_s();
    double count = (left_s - fmin(finals_s(&range_run->table), left_s / 2)) / check_s(range_run);
    return (size_t)fmin(fmax(count, !has_any_checked(&range_run->table)), 1e6);
}

/* It compiles for the next few while it checks one. Columns that gain much may take the time of the last stage. */
static bool check_columns(range_run *range_run, double deadline_s, double end_s, error *err) {
    time_table *table = &range_run->table;
    while (!*range_run->tuning_options->stop) {
        double started_s = clock_now_s();
        columns_mark_spare(table, affordable_checks(range_run, deadline_s), affordable_checks(range_run, end_s));

        size_t rows[CHECKS_COMPILED_AHEAD] = {0};
        size_t count = find_unchecked(table, rows);
        if (count == 0) {
            break;
        }
        for (size_t i = 0; i < count; i++) {
            TRY(prepare_checks(range_run, rows[i], err));
        }
        TRY(decide(range_run, rows[0], table->rows.items[rows[0]].leader, err));
        range_run->check_count++;
        range_run->checks_s += clock_now_s() - started_s;
    }
    columns_mark_spare(table, 0, 0);
    return true;
}

/* The largest comes first, so that the evidence which the others are stored with reaches that far. */
static bool find_undecided(const range_run *range_run, size_t *found) {
    double largest = 0;
    for (size_t i = 0; i < range_run->table.rows.count; i++) {
        const table_row *row = &range_run->table.rows.items[i];
        double volume = awaits_decision(&range_run->table, row) ? shape_volume(range_run->run->family, &row->shape) : 0;
        *found = volume > largest ? i : *found;
        largest = fmax(largest, volume);
    }
    return largest > 0;
}

/* Evidence is stored with a decision, so the winner is timed again where that costs the least. */
static bool store_evidence(range_run *range_run, int column, error *err) {
    size_t cheapest = SIZE_MAX;
    for (size_t i = 0; i < range_run->table.rows.count; i++) {
        const table_row *rows = range_run->table.rows.items;
        if (rows[i].is_decided && rows[i].incumbent == column &&
            (cheapest == SIZE_MAX || rows[i].trial_s < rows[cheapest].trial_s)) {
            cheapest = i;
        }
    }
    return cheapest == SIZE_MAX || decide(range_run, cheapest, column, err);
}

bool range_run_decide(range_run *range_run, double deadline_s, error *err) {
    double budget_s = range_run->options->budget.seconds;
    double for_evidence_s = isinf(budget_s) ? 0 : most_for_evidence * budget_s;
    double end_s = range_run->started_s + budget_s;
    tuning_drop_prepared(range_run->tuning);
    TRY(check_columns(range_run, deadline_s - for_evidence_s, end_s, err));

    /* Winners matter more than their score, so these may take the time of the last stage. */
    for (size_t row = 0; !range_run_is_over(range_run, end_s) && find_undecided(range_run, &row);) {
        TRY(decide(range_run, row, range_run->table.rows.items[row].leader, err));
    }

    TRY(range_run_extend_evidence(range_run, fmin(clock_now_s() + most_for_evidence * budget_s, end_s), err));
    for (int column = 0; column < (int)range_run->table.columns.count; column++) {
        TRY(!range_run->table.columns.items[column].evidence_has_grown || store_evidence(range_run, column, err));
    }
    return true;
}
