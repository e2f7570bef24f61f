/* The first stage: fills the table with what the database has within the range. */
#include <math.h>

#include "kernels/model/shape_range.h"
#include "tuner/range/costs.h"
#include "tuner/verify/reach/range.h"

static const double trial_overhead_s = 5e-3;

static bool take_row(const cross_row *stored, void *context, error *err) {
    range_run *range_run = context;
    time_table *table = &range_run->table;
    if (!shape_range_contains(range_run->run->family, &range_run->chooser.range, &stored->shape)) {
        return true;
    }

    size_t row = 0;
    TRY(range_run_put_row(range_run, &stored->shape, &row, err));
    for (size_t i = 0; i < stored->times.count; i++) {
        const cross_time *timed = &stored->times.items[i];
        int column = NO_COLUMN;
        TRY(range_run_put_column(range_run, &timed->config, &column, err));
        TRY(time_table_set(table, row, column, timed->time_us > 0 ? timed->time_us : INFINITY, err));
    }

    table_row *own = &table->rows.items[row];
    problem there = range_run_problem(range_run, &own->shape);
    own->is_searched = stored->searched;
    own->flops = problem_work(&there).flops;
    if (own->leader != NO_COLUMN) {
        own->trial_s = trial_overhead_s + 1e-6 * RUNS_OF_A_TRIAL * time_table_get(own, own->leader);
    }
    return true;
}

static bool is_current(const range_run *range_run, const winner *winner) {
    digest here = environment_fingerprint(tuning_environment(range_run->tuning));
    return winner->verified && !winner->failing && winner->evidence.checks_version >= CHECKS_VERSION &&
           digest_equal(&winner->environment, &here) && winner_variant_holds(winner, range_run->run->family);
}

static bool take_winner(const winner *winner, void *context, error *err) {
    range_run *range_run = context;
    time_table *table = &range_run->table;
    if (!gpu_is_same_model(&winner->gpu, &range_run->gpu) || winner->interconnect != range_run->run->interconnect ||
        !shape_range_contains(range_run->run->family, &range_run->chooser.range, &winner->shape)) {
        return true;
    }

    size_t position = 0;
    TRY(range_run_put_row(range_run, &winner->shape, &position, err));
    table_row *row = &table->rows.items[position];
    TRY(range_run_put_column(range_run, &winner->config, &row->incumbent, err));
    row->is_decided = !range_run->tuning_options->fresh && is_current(range_run, winner);

    table_column *column = &table->columns.items[row->incumbent];
    if (row->is_decided && (!column->is_checked || evidence_covers(&winner->evidence, &column->evidence))) {
        column->is_checked = true;
        column->evidence = winner->evidence;
    }
    return true;
}

bool range_run_resume(range_run *range_run, error *err) {
    const run *run = range_run->run;
    l2_state l2 = range_run->tuning_options->l2;
    TRY(range_run->tuning_options->fresh || cross_times_visit_comparable(run, l2, take_row, range_run, err));
    return winners_visit(run->store, run->family, l2, take_winner, range_run, err);
}
