#include "tuner/range/costs.h"

#include <math.h>

#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"
#include "kernels/plan/verification.h"
#include "kernels/space/space.h"
#include "tuner/verify/reach/other_shapes.h"

enum {
    LARGEST_TILE = 4096
};

/* A shape is left out if the budget would not pay for this many of its trials. Its neighbours' answers reach it. */
static const double fewest_trials_of_a_budget = 600;
static const double always_affordable_s = 0.1;

/* Only a variant's own plan has scratch, so the default's stands for all. */
static double scratch_bytes(const problem *there) {
    error ignored;
    plan *built = plan_build(there, problem_default(there), &there->family->steps, &ignored);
    double bytes = 0;
    for (size_t i = 0; built && i < there->family->buffer_count; i++) {
        bytes += there->family->buffers[i].role == ROLE_SCRATCH ? (double)built->buffers[i].bytes : 0;
    }
    plan_free(built);
    return bytes;
}

bool shape_fits_memory(const range_run *range_run, const shape *shape, bool with_all_cases) {
    problem there = range_run_problem(range_run, shape);
    verification checks = {0};
    error ignored;
    bool is_built = verification_build(&there, &checks, &ignored);

    double cases = with_all_cases ? (double)checks.case_count : 1;
    double bytes = 0;
    for (size_t i = 0; is_built && i < there.family->buffer_count; i++) {
        const buffer *buffer = &there.family->buffers[i];
        double copies = 1 + cases * (buffer_is_read(buffer) + buffer_is_written(buffer));
        bytes += copies * (double)checks.plans[PLAN_REFERENCE]->buffers[i].bytes;
    }
    verification_free(&checks);
    return is_built && bytes <= range_run->usable_bytes && bytes + 2 * scratch_bytes(&there) <= range_run->usable_bytes;
}

static double cheapest_trial_s(const time_table *table) {
    double least_s = INFINITY;
    for (size_t i = 0; i < table->rows.count; i++) {
        least_s = table->rows.items[i].trial_s > 0 ? fmin(least_s, table->rows.items[i].trial_s) : least_s;
    }
    return isinf(least_s) ? 0 : least_s;
}

/*
 * Overhead stays, and the rest grows with the work: the runs, or whatever a slow reference adds. A shape too small to
 * fill the GPU overstates that, so the least of the rows' estimates is the best.
 */
double shape_trial_s(const range_run *range_run, const shape *shape) {
    problem there = range_run_problem(range_run, shape);
    double volume = shape_volume(there.family, shape);
    double flops = problem_work(&there).flops;
    double overhead_s = cheapest_trial_s(&range_run->table);

    double least_s = INFINITY;
    for (size_t i = 0; i < range_run->table.rows.count; i++) {
        const table_row *row = &range_run->table.rows.items[i];
        if (row->trial_s > 0 && row->leader != NO_COLUMN) {
            double runs_s = 1e-6 * RUNS_OF_A_TRIAL * time_table_get(row, row->leader);
            double growth = fmax(volume / shape_volume(there.family, &row->shape), flops / fmax(row->flops, 1));
            least_s = fmin(least_s, fmax(runs_s, row->trial_s - 4 * overhead_s) * fmax(growth, 1));
        }
    }
    return overhead_s + (isinf(least_s) ? 0 : least_s);
}

static bool has_legal_config(const range_run *range_run, const shape *shape) {
    problem there = range_run_problem(range_run, shape);
    bool is_legal = problem_allows(&there, problem_default(&there), NULL);
    if (is_legal || there.family->default_is_reference) {
        return is_legal;
    }
    for (size_t i = 0; i < range_run->table.columns.count; i++) {
        if (problem_allows(&there, &range_run->table.columns.items[i].config, NULL)) {
            return true;
        }
    }
    error ignored;
    space *legal = space_build_for_search(&there, &ignored);
    space_free(legal);
    return legal != NULL;
}

/* Rounds one dimension, or with a negative number all of them. */
static bool is_legal_if_rounded(const range_run *range_run, int dimension, int64_t multiple, shape *given) {
    const shape_range *range = &range_run->chooser.range;
    shape rounded = *given;
    for (size_t i = 0; i < range_run->table.dimension_count; i++) {
        int64_t value = given->values[i];
        if (shape_range_spans(range, i) && (dimension < 0 || (size_t)dimension == i) && value < INT64_MAX / 2) {
            int64_t nearest = (value + multiple / 2) / multiple * multiple;
            nearest += nearest < range->low.values[i] ? multiple : nearest > range->high.values[i] ? -multiple : 0;
            rounded.values[i] = shape_range_clamp(range, i, nearest);
        }
    }
    TRY(shape_range_complete(range_run->run->family, range, &rounded) && !shape_equal(&rounded, given));
    TRY(has_legal_config(range_run, &rounded));
    *given = rounded;
    return true;
}

/* Constraints mostly ask for multiples of a tile. Any other needs the range to state a step. */
bool shape_make_legal(const range_run *range_run, shape *shape) {
    bool is_legal = has_legal_config(range_run, shape);
    for (int64_t multiple = 2; !is_legal && multiple <= LARGEST_TILE; multiple *= 2) {
        for (int i = (int)range_run->table.dimension_count - 1; !is_legal && i >= -1; i--) {
            is_legal = is_legal_if_rounded(range_run, i, multiple, shape);
        }
    }
    return is_legal;
}

double shape_relative_cost(const range_run *range_run, const shape *shape) {
    double cheapest_s = cheapest_trial_s(&range_run->table);
    double most_s =
        fmax(range_run->options->budget.seconds / fewest_trials_of_a_budget, fmax(always_affordable_s, 8 * cheapest_s));
    double trial_s = shape_trial_s(range_run, shape);
    return trial_s <= most_s && shape_fits_memory(range_run, shape, true) ? 1 + 4 * trial_s / most_s : INFINITY;
}

double shape_legalize_and_cost(void *range_run, shape *shape) {
    return shape_make_legal(range_run, shape) ? shape_relative_cost(range_run, shape) : INFINITY;
}
