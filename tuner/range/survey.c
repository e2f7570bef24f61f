/*
 * The second stage fills the table, round by round. It adds some rows, whose kernels compile while a search at an older
 * row looks for new columns, and then times at every row what its neighbours favour.
 */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "kernels/model/shape_range.h"
#include "tuner/range/costs.h"

enum {
    ROWS_OF_A_ROUND = 6,
    ROWS_COMPILED_AHEAD = 8,
    FRUITLESS_SEARCHES = 12 /* In a row, for each dimension that spans, after which no more are made. */
};

static const double searching_over_timing = 1.5;
static const double searches_of_a_budget_on_a_line = 50; /* One search gets the budget over this. */
static const double searches_of_a_budget = 160;
static const double shortest_search_s = 1.5;
static const double compiles_of_a_search = 1.5; /* One after another. In less, it would try only what is cached. */
static const double cheap_trial_s = 0.02;

typedef struct {
    config configs[TUNER_MAX_LOSSES + 1];
    sample_request request;
} visit;

typedef struct {
    double searching_s;
    double timing_s;
    size_t fruitless_searches;
    bool has_more_rows;
    bool has_more_searches;
} survey;

double range_run_search_s(const range_run *range_run) {
    double budget_s = range_run->options->budget.seconds;
    bool is_line = shape_chooser_width(&range_run->chooser) == 1;
    double compile_s = range_run_compile_s(range_run);
    return fmax(budget_s / (is_line ? searches_of_a_budget_on_a_line : searches_of_a_budget),
                fmin(fmax(shortest_search_s, compiles_of_a_search * compile_s), budget_s / 16));
}

/* What the row lacks. Illegal columns are noted as such, which may make room for others. */
static bool plan_visit(range_run *range_run, size_t position, visit *visit, error *err) {
    time_table *table = &range_run->table;
    const table_row *row = &table->rows.items[position];
    problem there = range_run_problem(range_run, &row->shape);
    sample_request *request = &visit->request;
    *request = (sample_request){.shape = row->shape, .configs = visit->configs};
    if (row->is_unfit) {
        return true;
    }

    bool is_cheap = row->trial_s > 0 && row->trial_s < cheap_trial_s && table->columns.count <= TUNER_MAX_LOSSES;
    column_list wanted = columns_to_time(table, row, is_cheap);
    for (size_t i = 0; i < wanted.count; i++) {
        const config *config = &table->columns.items[wanted.items[i]].config;
        if (problem_allows(&there, config, NULL)) {
            visit->configs[request->config_count++] = *config;
        } else {
            TRY(time_table_set(table, position, wanted.items[i], 0, err));
        }
    }

    /* Where nothing else is known, the default is what queries get. */
    int fallback = NO_COLUMN;
    if (request->config_count == 0 && row->leader == NO_COLUMN) {
        TRY(range_run_put_column(range_run, problem_default(&there), &fallback, err));
    }
    if (fallback != NO_COLUMN && isnan(time_table_get(row, fallback))) {
        visit->configs[request->config_count] = *problem_default(&there);
        request->config_count += problem_allows(&there, problem_default(&there), NULL);
        TRY(request->config_count > 0 || time_table_set(table, position, fallback, 0, err));
    }
    return true;
}

static bool prepare_row(range_run *range_run, size_t row, error *err) {
    visit visit;
    TRY(plan_visit(range_run, row, &visit, err));
    return tuning_prepare_sample(range_run->tuning, &visit.request, err);
}

/* What was asked for and has no result, as when its worker was killed, is not asked for again in this run. */
static bool note_absent(range_run *range_run, size_t row, const sample_request *request, error *err) {
    time_table *table = &range_run->table;
    for (size_t i = 0; i < request->config_count; i++) {
        int column = time_table_find_column(table, &request->configs[i]);
        TRY(!isnan(time_table_get(&table->rows.items[row], column)) || time_table_set(table, row, column, 0, err));
    }
    return true;
}

static bool measure(range_run *range_run, size_t row, const sample_request *request, error *err) {
    sample sample;
    bool ok = tuning_sample(range_run->tuning, request, &sample, err);
    table_row *own = &range_run->table.rows.items[row];
    if (ok) {
        own->is_searched |= request->search.seconds > 0 && !*range_run->tuning_options->stop;
        ok = range_run_account(range_run, &sample.report, err) && range_run_take_sample(range_run, row, &sample, err) &&
             note_absent(range_run, row, request, err);
    } else {
        own->is_unfit = true;
        ok = range_run_excuse(range_run, &request->shape, err);
    }
    free(sample.times.items);
    return ok;
}

/* The newest rows come first, since their leaders are news to the older ones. */
static bool sweep(range_run *range_run, double deadline_s, bool *measured, error *err) {
    size_t unprepared = range_run->table.rows.count;
    *measured = false;
    for (size_t row = range_run->table.rows.count; row-- > 0 && !range_run_is_over(range_run, deadline_s);) {
        visit visit;
        TRY(plan_visit(range_run, row, &visit, err));
        if (visit.request.config_count == 0) {
            continue;
        }
        for (unprepared = unprepared < row + 1 ? unprepared : row + 1;
             unprepared > 0 && unprepared + ROWS_COMPILED_AHEAD > row;) {
            TRY(prepare_row(range_run, --unprepared, err));
        }
        *measured = true;
        range_run_show(range_run, "timing");
        TRY(measure(range_run, row, &visit.request, err));
    }
    return true;
}

bool range_run_cross_time(range_run *range_run, double deadline_s, error *err) {
    for (bool measured = true; measured;) {
        TRY(sweep(range_run, deadline_s, &measured, err));
    }
    return true;
}

static bool add_rows(range_run *range_run, survey *survey, error *err) {
    time_table *table = &range_run->table;
    size_t wanted = table->rows.count == 0 ? 1 : ROWS_OF_A_ROUND + table->rows.count / 16;
    TRY(time_table_fit(table, err));
    survey->has_more_rows = true;
    for (size_t i = 0; i < wanted && survey->has_more_rows; i++) {
        shape next;
        size_t row = 0;
        TRY(shape_chooser_next(&range_run->chooser, table, &next, &survey->has_more_rows, err));
        TRY(!survey->has_more_rows ||
            (time_table_put_row(table, &next, &row, err) && prepare_row(range_run, row, err)));
    }
    return true;
}

static bool search_at(range_run *range_run, size_t position, double deadline_s, survey *survey, error *err) {
    const time_table *table = &range_run->table;
    const table_row *row = &table->rows.items[position];
    config leader = row->leader == NO_COLUMN ? (config){0} : table->columns.items[row->leader].config;
    shape related[MAX_RELATED];
    sample_request request = {
        .shape = row->shape,
        .configs = &leader,
        .config_count = row->leader != NO_COLUMN,
        .search = {fmin(range_run_search_s(range_run), fmax(deadline_s - clock_now_s(), 1e-3)),
                   range_run->options->budget.trials},
        .least_gain = worthwhile_gain,
    };
    range_run_relate(range_run, &request, related);

    size_t columns_before = table->columns.count;
    double before_s = clock_now_s();
    range_run_show(range_run, "searching");
    TRY(measure(range_run, position, &request, err));
    survey->searching_s += clock_now_s() - before_s;
    survey->fruitless_searches = table->columns.count > columns_before ? 0 : survey->fruitless_searches + 1;
    return true;
}

static bool search(range_run *range_run, double deadline_s, survey *survey, error *err) {
    size_t patience = FRUITLESS_SEARCHES * (size_t)shape_chooser_width(&range_run->chooser);
    do {
        size_t row = 0;
        survey->has_more_searches =
            shape_chooser_next_search(&range_run->chooser, &range_run->table, &row) &&
            (survey->fruitless_searches < patience || range_run->table.rows.items[row].leader == NO_COLUMN);
        TRY(!survey->has_more_searches || search_at(range_run, row, deadline_s, survey, err));
    } while (survey->has_more_searches && survey->searching_s < searching_over_timing * survey->timing_s &&
             !range_run_is_over(range_run, deadline_s));
    return true;
}

static bool fail_without_shapes(const range_run *range_run, error *err) {
    shape least;
    bool is_complete = shape_chooser_corner(&range_run->chooser, 0, &least);
    problem there = range_run_problem(range_run, &least);
    if (is_complete && !problem_allows(&there, problem_default(&there), err)) {
        return error_prefix(err, "no shape of the range was found at which a configuration is legal; LOW..HIGH:STEP "
                                 "keeps to multiples. At the least");
    }
    return error_set(err, ERROR_LIMIT, "no shape of the range can be set up in %.0f MiB of the GPU's memory",
                     range_run->usable_bytes / 0x1p20);
}

/* Rows and searches stop early enough to time what the last of them found, and to decide. */
bool range_run_survey(range_run *range_run, double deadline_s, error *err) {
    survey survey = {0};
    for (bool is_first = true;; is_first = false) {
        double end_s = deadline_s - range_run_deciding_s(range_run);
        bool has_nothing = range_run->table.rows.count == 0;
        if (range_run_is_over(range_run, has_nothing ? INFINITY : end_s)) {
            return true;
        }
        size_t rows_before = range_run->table.rows.count;
        TRY(add_rows(range_run, &survey, err));
        TRY(range_run->table.rows.count > 0 || fail_without_shapes(range_run, err));
        TRY(is_first || search(range_run, end_s, &survey, err));

        double before_s = clock_now_s();
        TRY(range_run_cross_time(range_run, has_nothing ? INFINITY : end_s + (deadline_s - end_s) / 4, err));
        survey.timing_s += clock_now_s() - before_s;
        if (!is_first && range_run->table.rows.count == rows_before && !survey.has_more_searches) {
            return true;
        }
    }
}
