#include "tuner/range/choices/column_choice.h"

#include <math.h>

enum {
    NEIGHBOURS = 2 * TUNER_NEIGHBOURS, /* Two rows have a say at one shape if they are about this near. */
    MOST_POPULAR = 3
};

static const double large_gain = 1.1;
static const double most_for_a_stand_in = 1.25;

static bool is_listed(const column_list *list, int column) {
    bool listed = false;
    for (size_t i = 0; i < list->count; i++) {
        listed |= list->items[i] == column;
    }
    return listed;
}

static void add(column_list *list, int column) {
    if (column != NO_COLUMN && list->count < TUNER_MAX_LOSSES && !is_listed(list, column)) {
        list->items[list->count++] = column;
    }
}

static size_t count_rows_led(const time_table *table, int column) {
    size_t count = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        count += table->rows.items[i].leader == column;
    }
    return count;
}

static int most_popular_outside(const time_table *table, const table_row *row, const column_list *list) {
    int found = NO_COLUMN;
    size_t most = 0;
    for (int column = 0; column < (int)table->columns.count; column++) {
        bool is_illegal = time_table_get(row, column) == 0;
        size_t led = is_illegal || is_listed(list, column) ? 0 : count_rows_led(table, column);
        found = led > most ? column : found;
        most = led > most ? led : most;
    }
    return found;
}

column_list columns_to_time(const time_table *table, const table_row *row, bool is_cheap) {
    column_list wanted = {0};
    add(&wanted, row->incumbent);
    size_t nearest[NEIGHBOURS];
    size_t count = time_table_nearest(table, row->place, nearest, NEIGHBOURS);
    for (size_t i = 0; i < count; i++) {
        add(&wanted, table->rows.items[nearest[i]].leader);
    }

    add(&wanted, row->fallback);

    column_list popular = {0};
    for (size_t i = 0; i < (is_cheap ? TUNER_MAX_LOSSES : MOST_POPULAR); i++) {
        int column = most_popular_outside(table, row, &popular);
        if (column == NO_COLUMN) {
            break;
        }
        add(&popular, column);
        add(&wanted, column);
    }

    column_list untimed = {0};
    for (size_t i = 0; i < wanted.count; i++) {
        add(&untimed, isnan(time_table_get(row, wanted.items[i])) ? wanted.items[i] : NO_COLUMN);
    }
    return untimed;
}

/* Without a column: the slowdown of the row that suffers the most, and the sum of their logarithms. */
typedef struct {
    double worst;
    double total;
} slowdown;

/* Against the row's fastest time, even if that is a spare column's, so that small losses cannot add up unseen. */
static double slowdown_without(const time_table *table, const table_row *row, int dropped) {
    double fastest_us = INFINITY;
    double left_us = INFINITY;
    for (int column = 0; column < (int)row->times_us.count; column++) {
        double time_us = row->times_us.items[column];
        const table_column *own = &table->columns.items[column];
        if (time_is_measured(time_us) && !own->is_barred) {
            fastest_us = fmin(fastest_us, time_us);
            left_us = column == dropped || own->is_spare ? left_us : fmin(left_us, time_us);
        }
    }
    return fmin(left_us / fastest_us, 10);
}

/* A row that would lose to its default gets no winner at all, which counts as a large loss. */
static slowdown cost_of_dropping(const time_table *table, int column) {
    slowdown cost = {1, 0};
    for (size_t i = 0; i < table->rows.count; i++) {
        const table_row *row = &table->rows.items[i];
        double ratio = row->leader == column ? slowdown_without(table, row, column) : 1;
        ratio = row->fallback == column && ratio > worthwhile_gain ? fmax(ratio, large_gain) : ratio;
        cost = (slowdown){fmax(cost.worst, ratio), cost.total + log(ratio)};
    }
    return cost;
}

static bool awaits_checks(const table_column *column) {
    return !column->is_checked && !column->is_barred && !column->is_spare;
}

static int least_missed(const time_table *table, double worst_allowed) {
    int found = NO_COLUMN;
    double least = INFINITY;
    for (int column = 0; column < (int)table->columns.count; column++) {
        slowdown cost =
            awaits_checks(&table->columns.items[column]) ? cost_of_dropping(table, column) : (slowdown){INFINITY, 0};
        if (cost.worst < worst_allowed && cost.total < least) {
            found = column;
            least = cost.total;
        }
    }
    return found;
}

size_t columns_mark_spare(time_table *table, size_t wanted, size_t most) {
    columns_clear_spare(table);
    size_t left = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        left += awaits_checks(&table->columns.items[i]);
    }

    for (;; left--) {
        int column = least_missed(table, worthwhile_gain);
        column = column == NO_COLUMN && left > wanted ? least_missed(table, large_gain) : column;
        column = column == NO_COLUMN && left > most ? least_missed(table, INFINITY) : column;
        if (column == NO_COLUMN) {
            return left;
        }
        table->columns.items[column].is_spare = true;
        time_table_refresh(table);
    }
}

void columns_clear_spare(time_table *table) {
    for (size_t i = 0; i < table->columns.count; i++) {
        table->columns.items[i].is_spare = false;
    }
    time_table_refresh(table);
}

bool leader_is_good_enough(const time_table *table, const table_row *row) {
    double default_us = time_table_get(row, row->fallback);
    bool loses_to_default = time_is_measured(default_us) && !table->columns.items[row->fallback].is_barred &&
                            time_table_get(row, row->leader) > worthwhile_gain * default_us;
    return !loses_to_default && slowdown_without(table, row, NO_COLUMN) <= most_for_a_stand_in;
}
