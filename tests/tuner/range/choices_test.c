/* The choice of shapes and of configurations, and the lookup's estimate, driven by models of cost. */
#include <math.h>
#include <stdlib.h>

#include "kernels/model/shape_range.h"
#include "tests/db/fixture.h"
#include "tuner/range/choices/column_choice.h"
#include "tuner/range/choices/shape_choice.h"
#include "tuner/range/choices/variations.h"

enum {
    SM_COUNT = 132,
    KINDS = 12,
    FRESH_SHAPES = 500
};

typedef double cost_model(int kind, double batch, double n);

typedef struct {
    cost_model *cost;
    family *family;
    shape_chooser chooser;
    time_table table;
} simulation;

/* The even kinds are for n up to 1000, and the odd ones for more. */
static double one_cliff(int kind, double batch, double n) {
    (void)batch;
    return (kind % 2 == (n > 1000) ? 10 : 18) + floor(kind / 2.0);
}

/* A matrix gets 1, 2 or 4 blocks, which run in waves. Half of the kinds load vectors, and half fit only small n. */
static double waves_and_vectors(int kind, double batch, double n) {
    double blocks = 1 << (kind % 3);
    bool has_vectors = kind / 3 % 2;
    bool is_resident = kind / 6;
    double each_us = n * n / 100 * (0.1 + 0.9 / blocks) * (!has_vectors ? 1 : fmod(n, 4) == 0 ? 0.7 : 1.3);
    return 2 + blocks / 4 + ceil(batch * blocks / SM_COUNT) * each_us * (!is_resident ? 1 : n <= 128 ? 0.6 : 2.5);
}

/* As if larger shapes did not fit. */
static double legalize_and_cost(void *context, shape *shape) {
    (void)context;
    return shape->values[0] * shape->values[1] <= 10000000 ? 1 : INFINITY;
}

static double time_of(const simulation *simulation, int kind, const shape *shape) {
    return simulation->cost(kind, (double)shape->values[0], (double)shape->values[1]);
}

static int fastest_kind(const simulation *simulation, const shape *shape) {
    int fastest = 0;
    for (int kind = 1; kind < KINDS; kind++) {
        fastest = time_of(simulation, kind, shape) < time_of(simulation, fastest, shape) ? kind : fastest;
    }
    return fastest;
}

static int kind_of(const simulation *simulation, int column) {
    return simulation->table.columns.items[column].config.index[0];
}

static void measure(simulation *simulation, size_t row, int kind) {
    error err;
    int column = NO_COLUMN;
    double time_us = time_of(simulation, kind, &simulation->table.rows.items[row].shape);
    assert_ok(time_table_put_column(&simulation->table, &(config){{(uint16_t)kind}}, &column, &err), err);
    assert_ok(time_table_set(&simulation->table, row, column, time_us, &err), err);
}

static void cross_time(simulation *simulation, size_t row) {
    column_list wanted = columns_to_time(&simulation->table, &simulation->table.rows.items[row], false);
    for (size_t i = 0; i < wanted.count; i++) {
        measure(simulation, row, kind_of(simulation, wanted.items[i]));
    }
}

static void search_somewhere(simulation *simulation) {
    size_t row = 0;
    if (shape_chooser_next_search(&simulation->chooser, &simulation->table, &row)) {
        simulation->table.rows.items[row].is_searched = true;
        measure(simulation, row, fastest_kind(simulation, &simulation->table.rows.items[row].shape));
    }
}

/* One row in four gets a search. */
static simulation simulate(cost_model *cost, const char *range, size_t most_rows) {
    simulation result = {
        cost,
        fixture_family("model", "`shape`: {`batch`: {`default`: 1}, `n`: {}}, `parameters`: {`KIND`: `range(12)`}"),
        .chooser = {.sm_count = SM_COUNT, .legalize_and_cost = legalize_and_cost},
        .table = time_table_begin(2),
    };
    error err;
    result.chooser.family = result.family;
    assert_ok(shape_range_parse(result.family, range, &result.chooser.range, &err), err);

    for (size_t row = 0; result.table.rows.count < most_rows;) {
        shape next;
        bool found = false;
        assert_ok(shape_chooser_next(&result.chooser, &result.table, &next, &found, &err), err);
        if (!found) {
            break;
        }
        assert_true(shape_range_contains(result.family, &result.chooser.range, &next));
        assert_true(isfinite(legalize_and_cost(NULL, &next)));
        assert_ok(time_table_put_row(&result.table, &next, &row, &err), err);
        assert_int_equal(row + 1, result.table.rows.count);

        measure(&result, row, 0);
        cross_time(&result, row);
        if (row % 4 == 0) {
            search_somewhere(&result);
        }
        for (size_t i = 0; (row % 8 == 0 || row + 1 == most_rows) && i <= row; i++) {
            cross_time(&result, i);
        }
        assert_ok(row % 16 != 9 || time_table_fit(&result.table, &err), err);
    }
    return result;
}

static void simulation_free(simulation *simulation) {
    time_table_free(&simulation->table);
    family_free(simulation->family);
}

static int estimated_kind(const simulation *simulation, const shape *shape) {
    int32_t place[MAX_PLACE_WIDTH];
    tuner_expectations expected;
    time_table_place(&simulation->table, shape, place);
    time_table_expect(&simulation->table, place, &expected);
    return kind_of(simulation, expected_column(tuner_take_best(&expected)));
}

static void a_cliff_is_found_to_within_a_few_percent(void **state) {
    (void)state;
    simulation line = simulate(one_cliff, "n=1..1000000", 1000);
    assert_in_range(line.table.rows.count, 30, 150); /* It ends by itself. */
    assert_int_equal(estimated_kind(&line, &(shape){{1, 985}}), 0);
    assert_int_equal(estimated_kind(&line, &(shape){{1, 1015}}), 1);
    simulation_free(&line);
}

static void a_small_range_is_measured_whole(void **state) {
    (void)state;
    simulation few = simulate(one_cliff, "n=64..256:64", 1000);
    assert_int_equal(few.table.rows.count, 4);
    simulation_free(&few);
}

static void waves_and_divisibility_cost_little_between_rows(void **state) {
    (void)state;
    simulation plane = simulate(waves_and_vectors, "batch=1..20000,n=8..4096", 250);
    double log_total = 0;
    int poorly_served = 0;
    for (int drawn = 0; drawn < FRESH_SHAPES;) {
        shape fresh;
        if (shape_chooser_draw(&plane.chooser, &fresh) && isfinite(legalize_and_cost(NULL, &fresh)) &&
            !time_table_has_row(&plane.table, &fresh)) {
            double ratio = time_of(&plane, estimated_kind(&plane, &fresh), &fresh) /
                           time_of(&plane, fastest_kind(&plane, &fresh), &fresh);
            log_total += log(ratio);
            poorly_served += ratio > 1.25;
            drawn++;
        }
    }
    print_message("served over best: %.3f, and %d of %d above 1.25\n", exp(log_total / FRESH_SHAPES), poorly_served,
                  FRESH_SHAPES);
    assert_true(exp(log_total / FRESH_SHAPES) < 1.05);
    assert_true(poorly_served < FRESH_SHAPES / 20);
    simulation_free(&plane);
}

static void columns_that_gain_little_are_spare(void **state) {
    (void)state;
    static const double times_us[][4] = {{10, 10.1, 20, 30}, {10.1, 10, 20, 30}, {30, 30, 10, 10.9}, {30, 30, 12, 10}};
    time_table table = time_table_begin(1);
    error err;
    for (size_t i = 0; i < 16; i++) {
        size_t row = 0;
        int column = NO_COLUMN;
        assert_ok(time_table_put_row(&table, &(shape){{(int64_t)i / 4}}, &row, &err), err);
        assert_ok(time_table_put_column(&table, &(config){{i % 4}}, &column, &err), err);
        assert_ok(time_table_set(&table, row, column, times_us[i / 4][i % 4], &err), err);
    }

    assert_int_equal(columns_mark_spare(&table, SIZE_MAX, SIZE_MAX), 3);
    assert_int_equal(table.rows.items[0].leader, table.rows.items[1].leader);
    assert_int_equal(columns_mark_spare(&table, 0, SIZE_MAX), 2);
    assert_int_equal(table.rows.items[2].leader, 3);

    /* A stand-in is stored unless it loses much, or loses to the default. */
    assert_true(leader_is_good_enough(&table, &table.rows.items[2]));
    table.rows.items[2].fallback = 2;
    assert_false(leader_is_good_enough(&table, &table.rows.items[2]));
    assert_int_equal(columns_mark_spare(&table, 0, 1), 1);
    assert_true(leader_is_good_enough(&table, &table.rows.items[0]) !=
                leader_is_good_enough(&table, &table.rows.items[3]));
    time_table_free(&table);
}

static void variations_change_one_parameter_and_obey_the_manifest(void **state) {
    (void)state;
    family *varied = fixture_family("varied", "`shape`: {`n`: {}}, `parameters`: {`A`: [1, 2, 3, 4], `B`: `range(9)`},"
                                              " `constraints`: [`A != n`], `prune`: [`A < 4`, `B < 3`]");
    config found[MOST_VARIATIONS];
    assert_int_equal(variations_list(&(problem){varied, {{2}}, H100.gpu}, &(config){{0, 5}}, found), 3);
    static const config expected[] = {{{0, 4}}, {{0, 6}}, {{2, 5}}};
    assert_memory_equal(found, expected, sizeof expected);
    family_free(varied);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cliff_is_found_to_within_a_few_percent),
        cmocka_unit_test(a_small_range_is_measured_whole),
        cmocka_unit_test(waves_and_divisibility_cost_little_between_rows),
        cmocka_unit_test(variations_change_one_parameter_and_obey_the_manifest),
        cmocka_unit_test(columns_that_gain_little_are_spare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
