#include "tuner/range/choices/time_table.h"

#include <math.h>
#include <stdlib.h>

#include "db/lookup/metric.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

time_table time_table_begin(size_t dimension_count) {
    time_table table = {.dimension_count = dimension_count};
    metric_assume(dimension_count, table.weights);
    return table;
}

void time_table_free(time_table *table) {
    for (size_t i = 0; i < table->rows.count; i++) {
        free(table->rows.items[i].times_us.items);
    }
    free(table->rows.items);
    free(table->columns.items);
}

void time_table_place(const time_table *table, const shape *shape, int32_t *place) {
    tuner_place(shape->values, table->weights, table->dimension_count, place);
}

bool time_table_fit(time_table *table, error *err) {
    ARRAY(timed_shape) timed = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < table->rows.count; i++) {
        const table_row *row = &table->rows.items[i];
        bool has_two = row->leader != NO_COLUMN && row->losses[2] != TUNER_LAST;
        ok = !has_two || array_push(&timed, ((timed_shape){row->shape.values, row->losses}), err);
    }
    ok = ok && metric_fit(timed.items, timed.count, table->dimension_count, 0, table->weights, err);
    free(timed.items);

    for (size_t i = 0; i < table->rows.count; i++) {
        time_table_place(table, &table->rows.items[i].shape, table->rows.items[i].place);
    }
    return ok;
}

static size_t position_of(const time_table *table, const shape *shape) {
    size_t row = 0;
    while (row < table->rows.count && !shape_equal(&table->rows.items[row].shape, shape)) {
        row++;
    }
    return row;
}

bool time_table_has_row(const time_table *table, const shape *shape) {
    return position_of(table, shape) < table->rows.count;
}

bool time_table_put_row(time_table *table, const shape *shape, size_t *row, error *err) {
    table_row added = {*shape,
                       .losses = {TUNER_LAST},
                       .leader = NO_COLUMN,
                       .fallback = NO_COLUMN,
                       .varied = NO_COLUMN,
                       .discovered = NO_COLUMN,
                       .incumbent = NO_COLUMN,
                       .challenger = NO_COLUMN};
    time_table_place(table, shape, added.place);
    *row = position_of(table, shape);
    return *row < table->rows.count || array_push(&table->rows, added, err);
}

int time_table_find_column(const time_table *table, const config *config) {
    for (size_t i = 0; i < table->columns.count; i++) {
        if (config_equal(&table->columns.items[i].config, config)) {
            return (int)i;
        }
    }
    return NO_COLUMN;
}

bool time_table_put_column(time_table *table, const config *config, int *column, error *err) {
    *column = time_table_find_column(table, config);
    if (*column != NO_COLUMN) {
        return true;
    }
    *column = (int)table->columns.count;
    return array_push(&table->columns, ((table_column){.config = *config}), err);
}

double time_table_get(const table_row *row, int column) {
    return column != NO_COLUMN && (size_t)column < row->times_us.count ? row->times_us.items[column] : NAN;
}

static void refresh_row(const time_table *table, table_row *row) {
    fastest_choices fastest = {0};
    for (size_t i = 0; i < row->times_us.count; i++) {
        const table_column *column = &table->columns.items[i];
        if (row->times_us.items[i] > 0 && !column->is_barred && !column->is_spare) {
            fastest_choices_offer(&fastest, (int32_t)i, row->times_us.items[i]);
        }
    }
    losses_write(&fastest, row->losses);
    row->leader = time_is_measured(fastest.items[0].time_us) ? fastest.items[0].choice : NO_COLUMN;
}

bool time_table_set(time_table *table, size_t row, int column, double time_us, error *err) {
    table_row *changed = &table->rows.items[row];
    while (changed->times_us.count <= (size_t)column) {
        TRY(array_push(&changed->times_us, NAN, err));
    }
    changed->times_us.items[column] = time_us;
    refresh_row(table, changed);
    return true;
}

void time_table_refresh(time_table *table) {
    for (size_t i = 0; i < table->rows.count; i++) {
        refresh_row(table, &table->rows.items[i]);
    }
}

void time_table_expect(const time_table *table, const int32_t *place, tuner_expectations *result) {
    tuner_neighbours near = {0};
    for (size_t i = 0; i < table->rows.count; i++) {
        const table_row *row = &table->rows.items[i];
        int32_t gap = tuner_gap(place, row->place, table->dimension_count);
        if (row->leader != NO_COLUMN && gap < tuner_search_radius(&near)) {
            tuner_add_neighbour(&near, gap, row->losses);
        }
    }
    tuner_expect(&near, result);
}

size_t time_table_nearest(const time_table *table, const int32_t *place, size_t *rows, size_t most) {
    size_t count = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        const table_row *row = &table->rows.items[i];
        if (row->leader == NO_COLUMN || row->place == place) {
            continue;
        }
        int32_t gap = tuner_gap(place, row->place, table->dimension_count);
        size_t at = count;
        for (; at > 0 && tuner_gap(place, table->rows.items[rows[at - 1]].place, table->dimension_count) > gap; at--) {
            if (at < most) {
                rows[at] = rows[at - 1];
            }
        }
        if (at < most) {
            rows[at] = i;
            count += count < most;
        }
    }
    return count;
}
