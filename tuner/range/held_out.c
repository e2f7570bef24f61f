/*
 * The last stage scores the lookup. Random shapes at which nothing was ever measured get their answers first, all from
 * one moment of the database. Each is then searched, and its answer is timed by turns with the best that were found.
 */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "db/lookup/run_answers.h"
#include "db/store/entities.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tuner/range/costs.h"

enum {
    HELD_OUT_SHAPES = 20,
    COMPILED_AHEAD = 2,
    MOST_DRAWS = 100 * HELD_OUT_SHAPES
};

static const double brief_search_s = 2;
static const double thorough_search_s = 10;
static const double worth_a_row = 1.03; /* A shape that lost this much joins the table, once all are scored. */

typedef struct {
    shape shape;
    bool is_answered;
    config served;
    sample sample;
    bool is_poorly_served;
} held_out_shape;

typedef struct {
    held_out_shape items[HELD_OUT_SHAPES];
    size_t count;
} held_out_shapes;

static bool is_fresh(const range_run *range_run, const held_out_shapes *drawn, const shape *shape, bool *result,
                     error *err) {
    problem there = range_run_problem(range_run, shape);
    int64_t problem_id = 0;
    TRY(entities_find_problem(range_run->run->store, &there, &problem_id, err));
    *result = problem_id == 0 && !time_table_has_row(&range_run->table, shape);
    for (size_t i = 0; i < drawn->count; i++) {
        *result &= !shape_equal(&drawn->items[i].shape, shape);
    }
    return true;
}

/* The run's id is the seed, so that no two runs are scored on the same shapes. */
static bool draw(range_run *range_run, held_out_shapes *drawn, error *err) {
    shape_chooser chooser = range_run->chooser;
    chooser.rng.state ^= strtoull(range_run->run->uid.hex + 16, NULL, 16);
    for (size_t i = 0; i < MOST_DRAWS && drawn->count < HELD_OUT_SHAPES; i++) {
        shape next;
        bool is_wanted = shape_chooser_draw(&chooser, &next) && shape_make_legal(range_run, &next);
        TRY(!is_wanted || is_fresh(range_run, drawn, &next, &is_wanted, err));
        if (is_wanted && isinf(shape_relative_cost(range_run, &next))) {
            range_run->report->held_out.left_out++;
        } else if (is_wanted) {
            drawn->items[drawn->count++].shape = next;
        }
    }
    return true;
}

static bool ask_lookup(const range_run *range_run, held_out_shapes *drawn, error *err) {
    problem_answer answers[HELD_OUT_SHAPES];
    for (size_t i = 0; i < drawn->count; i++) {
        answers[i].problem = range_run_problem(range_run, &drawn->items[i].shape);
    }
    TRY(answers_for_run(range_run->run, range_run->tuning_options->l2, answers, drawn->count, err));
    for (size_t i = 0; i < drawn->count; i++) {
        drawn->items[i].is_answered = answers[i].match != TUNER_MATCH_NONE;
        drawn->items[i].served = answers[i].config;
    }
    return true;
}

/* The answer, and then the leaders around and the default, which any search here would try. */
static sample_request plan_search(const range_run *range_run, const held_out_shape *own, config *configs) {
    const time_table *table = &range_run->table;
    table_row row = {.fallback = NO_COLUMN, .incumbent = NO_COLUMN};
    time_table_place(table, &own->shape, row.place);
    column_list nearby = columns_to_time(table, &row, false);

    sample_request request = {own->shape, configs, .config_count = own->is_answered, .least_gain = 1};
    configs[0] = own->served;
    for (size_t i = 0; i < nearby.count; i++) {
        configs[request.config_count++] = table->columns.items[nearby.items[i]].config;
    }
    problem there = range_run_problem(range_run, &own->shape);
    configs[request.config_count++] = *problem_default(&there);
    return request;
}

static void score(held_out_shape *own, held_out_score *result) {
    double served_us = 0;
    for (size_t i = 0; own->is_answered && i < own->sample.times.count; i++) {
        const cross_time *timed = &own->sample.times.items[i];
        served_us = config_equal(&timed->config, &own->served) ? timed->time_us : served_us;
    }
    if (served_us == 0) {
        own->is_poorly_served = true;
        result->unanswered++;
        return;
    }

    double ratio = own->sample.gain;
    own->is_poorly_served = ratio >= worth_a_row;
    result->mean = exp((result->count * log(fmax(result->mean, 1)) + log(ratio)) / (result->count + 1));
    result->count++;
    if (ratio > result->worst) {
        result->worst = ratio;
        result->worst_shape = own->shape;
    }
}

static bool search(range_run *range_run, held_out_shape *own, double seconds, error *err) {
    config configs[2 + TUNER_MAX_LOSSES];
    shape related[MAX_RELATED];
    sample_request request = plan_search(range_run, own, configs);
    request.search = (tuning_budget){seconds, range_run->options->budget.trials};
    range_run_relate(range_run, &request, related);

    range_run_show(range_run, "scoring at fresh shapes");
    if (!tuning_sample(range_run->tuning, &request, &own->sample, err)) {
        return range_run_skip_shape(range_run, &own->shape, err);
    }
    range_run->unfit_in_a_row = 0;
    if (!*range_run->tuning_options->stop) { /* A search that was cut short would flatter the answer. */
        score(own, &range_run->report->held_out);
    }
    return range_run_account(range_run, &own->sample.report, err);
}

static bool prepare(const range_run *range_run, const held_out_shape *own, error *err) {
    config configs[2 + TUNER_MAX_LOSSES];
    sample_request request = plan_search(range_run, own, configs);
    return tuning_prepare_sample(range_run->tuning, &request, err);
}

/* Where time is short there are fewer shapes, since a token search would flatter the answers. */
static bool search_all(range_run *range_run, held_out_shapes *drawn, double deadline_s, error *err) {
    double least_s = fmin(range_run_search_s(range_run), brief_search_s);
    tuning_drop_prepared(range_run->tuning);
    for (size_t i = 0, prepared = 0; i < drawn->count && !range_run_is_over(range_run, deadline_s); i++) {
        for (; prepared < drawn->count && prepared <= i + COMPILED_AHEAD; prepared++) {
            TRY(prepare(range_run, &drawn->items[prepared], err));
        }
        double share_s =
            0.85 * (deadline_s - clock_now_s()) / (double)(drawn->count - i); /* The rest is the final's. */
        double seconds = isinf(deadline_s) ? INFINITY : fmin(share_s, thorough_search_s);
        TRY(search(range_run, &drawn->items[i], fmax(least_s, seconds), err));
    }
    return true;
}

static bool learn(range_run *range_run, const held_out_shapes *drawn, error *err) {
    for (size_t i = 0; i < drawn->count; i++) {
        size_t row = 0;
        if (drawn->items[i].is_poorly_served) {
            TRY(range_run_put_row(range_run, &drawn->items[i].shape, &row, err));
            range_run->table.rows.items[row].is_searched = true;
            TRY(range_run_take_sample(range_run, row, &drawn->items[i].sample, err));
        }
    }
    return true;
}

static bool hold_out(range_run *range_run, held_out_shapes *drawn, double deadline_s, error *err) {
    columns_clear_spare(&range_run->table);
    TRY(draw(range_run, drawn, err));
    TRY(ask_lookup(range_run, drawn, err));
    TRY(search_all(range_run, drawn, deadline_s, err));
    TRY(*range_run->tuning_options->stop || ranges_put(range_run->run, range_run->tuning_options->l2,
                                                       &range_run->chooser.range, &range_run->report->held_out, err));
    return learn(range_run, drawn, err);
}

bool range_run_hold_out(range_run *range_run, double deadline_s, error *err) {
    held_out_shapes *drawn = calloc(1, sizeof *drawn);
    TRY(drawn || error_out_of_memory(err));
    bool ok = hold_out(range_run, drawn, deadline_s, err);
    for (size_t i = 0; i < drawn->count; i++) {
        free(drawn->items[i].sample.times.items);
    }
    free(drawn);
    return ok;
}
