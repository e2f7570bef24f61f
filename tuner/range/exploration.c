/*
 * The second stage fills the table, round by round. It adds some rows. While their kernels compile, it looks for new
 * columns at older ones, by searching and by varying their leaders. Then it times at every row what its neighbours
 * favour.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "kernels/model/shape_range.h"
#include "tuner/range/choices/variations.h"
#include "tuner/range/costs.h"

enum {
    ROWS_OF_A_ROUND = 6,
    ROWS_COMPILED_AHEAD = 8,
    FEWEST_VARIATIONS = 6,
    SEARCHES_WITHOUT_GAIN = 12 /* In a row, for each dimension that spans, after which no more are made. */
};

/* In time. */
static const double varying_over_timing = 2;
static const double searching_over_the_rest = 0.25;

static const double searches_of_a_budget_on_a_line = 50; /* One search gets the budget over this. */
static const double searches_of_a_budget = 160;
static const double shortest_search_s = 1.5;
static const double compiles_of_a_search = 1.5; /* One after another. In less, it would try only what is cached. */
static const double cheap_trial_s = 0.02;

typedef struct {
    config configs[TUNER_MAX_LOSSES];
    sample_request request;
} visit;

double range_run_search_s(const range_run *range_run) {
    double budget_s = range_run->options->budget.seconds;
    bool is_line = shape_chooser_width(&range_run->chooser) == 1;
    double compile_s = range_run_compile_s(range_run);
    return fmax(budget_s / (is_line ? searches_of_a_budget_on_a_line : searches_of_a_budget),
                fmin(fmax(shortest_search_s, compiles_of_a_search * compile_s), budget_s / 16));
}

/* What the row lacks. Illegal columns are noted as such. */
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
        TRY(column == NO_COLUMN || !isnan(time_table_get(&table->rows.items[row], column)) ||
            time_table_set(table, row, column, 0, err));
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
        ok = range_run_skip_shape(range_run, &request->shape, err);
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

static bool add_rows(range_run *range_run, exploration *exploration, error *err) {
    time_table *table = &range_run->table;
    size_t wanted = table->rows.count == 0 ? 1 : ROWS_OF_A_ROUND + table->rows.count / 32;
    TRY(time_table_fit(table, err));
    exploration->has_more_rows = true;
    for (size_t i = 0; i < wanted && exploration->has_more_rows; i++) {
        shape next;
        size_t row = 0;
        TRY(shape_chooser_next(&range_run->chooser, table, &next, &exploration->has_more_rows, err));
        TRY(!exploration->has_more_rows ||
            (range_run_put_row(range_run, &next, &row, err) && prepare_row(range_run, row, err)));
    }
    return true;
}

static bool search_at(range_run *range_run, size_t position, double deadline_s, exploration *exploration, error *err) {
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
        .least_gain = notable_gain,
    };
    range_run_relate(range_run, &request, related);

    size_t columns_before = table->columns.count;
    double before_s = clock_now_s();
    range_run_show(range_run, "searching");
    TRY(measure(range_run, position, &request, err));
    exploration->searching_s += clock_now_s() - before_s;
    exploration->searches_without_gain =
        table->columns.count > columns_before ? 0 : exploration->searches_without_gain + 1;
    return true;
}

static bool find_search(const range_run *range_run, size_t *row) {
    size_t patience = SEARCHES_WITHOUT_GAIN * (size_t)shape_chooser_width(&range_run->chooser);
    return shape_chooser_next_search(&range_run->chooser, &range_run->table, row) &&
           (range_run->exploration.searches_without_gain < patience ||
            range_run->table.rows.items[*row].leader == NO_COLUMN);
}

/* It takes its share of the time, and all of it once nothing else is left to do. */
static bool search(range_run *range_run, double deadline_s, exploration *exploration, error *err) {
    size_t row = 0;
    if (!find_search(range_run, &row)) {
        return true;
    }
    bool is_due =
        exploration->searching_s <= searching_over_the_rest * (exploration->varying_s + exploration->timing_s) ||
        range_run->table.rows.items[row].leader == NO_COLUMN ||
        (!exploration->has_more_rows && exploration->to_vary_count == 0);
    return !is_due || search_at(range_run, row, deadline_s, exploration, err);
}

/* Of the column that the row was queued for. It comes first, to be compared with. Slow trials get fewer. */
static sample_request plan_variations(const range_run *range_run, size_t position, config *configs) {
    const table_row *row = &range_run->table.rows.items[position];
    problem there = range_run_problem(range_run, &row->shape);
    configs[0] = range_run->table.columns.items[row->varied].config;
    size_t count = 1 + variations_list(&there, &configs[0], configs + 1);
    double affordable = fmax(range_run_search_s(range_run) / row->trial_s, FEWEST_VARIATIONS);
    return (sample_request){row->shape, configs, (size_t)fmin((double)count, affordable), .least_gain = notable_gain};
}

static bool is_queued(const exploration *exploration, size_t row) {
    bool queued = false;
    for (size_t i = 0; i < exploration->to_vary_count; i++) {
        queued |= exploration->to_vary[i] == row;
    }
    return queued;
}

static bool queue_variations(range_run *range_run, exploration *exploration, error *err) {
    for (size_t row = 0;
         exploration->to_vary_count < VARIATIONS_COMPILED_AHEAD && variations_next_row(&range_run->table, &row);) {
        range_run->table.rows.items[row].varied = range_run->table.rows.items[row].leader;
        if (!is_queued(exploration, row)) {
            exploration->to_vary[exploration->to_vary_count++] = row;
        }
        config configs[1 + MOST_VARIATIONS];
        sample_request request = plan_variations(range_run, row, configs);
        TRY(tuning_prepare_sample(range_run->tuning, &request, err));
    }
    return true;
}

/* It stops after a few, even with time to spare, so that what they found is timed at the rows around. */
static bool vary(range_run *range_run, double deadline_s, exploration *exploration, error *err) {
    for (size_t done = 0; done < 2 * VARIATIONS_COMPILED_AHEAD && !range_run_is_over(range_run, deadline_s); done++) {
        double before_s = clock_now_s();
        TRY(queue_variations(range_run, exploration, err));
        if (exploration->to_vary_count == 0 ||
            (done > 1 && exploration->varying_s > varying_over_timing * exploration->timing_s)) {
            break;
        }
        size_t row = exploration->to_vary[0];
        memmove(exploration->to_vary, exploration->to_vary + 1,
                --exploration->to_vary_count * sizeof *exploration->to_vary);

        config configs[1 + MOST_VARIATIONS];
        sample_request request = plan_variations(range_run, row, configs);
        range_run_show(range_run, "varying leaders");
        TRY(measure(range_run, row, &request, err));
        exploration->varying_s += clock_now_s() - before_s;
    }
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
bool range_run_explore(range_run *range_run, double deadline_s, error *err) {
    exploration *exploration = &range_run->exploration;
    while (!exploration->is_complete) {
        double end_s = deadline_s - range_run_deciding_s(range_run);
        bool has_nothing = range_run->table.rows.count == 0;
        if (range_run_is_over(range_run, has_nothing ? INFINITY : end_s)) {
            return true;
        }
        size_t rows_before = range_run->table.rows.count;
        TRY(add_rows(range_run, exploration, err));
        TRY(range_run->table.rows.count > 0 || fail_without_shapes(range_run, err));
        TRY(has_nothing || (search(range_run, end_s, exploration, err) && vary(range_run, end_s, exploration, err)));

        double before_s = clock_now_s();
        TRY(range_run_cross_time(range_run, has_nothing ? INFINITY : end_s + (deadline_s - end_s) / 4, err));
        exploration->timing_s += clock_now_s() - before_s;
        TRY(queue_variations(range_run, exploration, err));
        exploration->is_complete = range_run->table.rows.count == rows_before && exploration->to_vary_count == 0 &&
                                   !find_search(range_run, &(size_t){0});
    }
    return true;
}
