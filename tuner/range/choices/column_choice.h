/* Which configurations to time at a shape, and which are worth keeping. */
#ifndef TUNER_RANGE_CHOICES_COLUMN_CHOICE_H
#define TUNER_RANGE_CHOICES_COLUMN_CHOICE_H

#include "tuner/range/choices/time_table.h"

/* Less than this is not worth another configuration, which has to be checked here and compiled by every user. */
static const double worthwhile_gain = 1.02;

/* A column is opened for less, since small gains add up as one leads to the next. */
static const double notable_gain = 1.012;

typedef struct {
    size_t count;
    int items[TUNER_MAX_LOSSES];
} column_list;

/*
 * Those that the lookup may weigh near this row, and that have no time there yet, the likeliest first: the leaders of
 * its neighbours, its default, and those that lead the most rows anywhere. Where trials are cheap, that is many more of
 * the latter.
 */
column_list columns_to_time(const time_table *table, const table_row *row, bool is_cheap);

/*
 * Marks as spare the unchecked columns that others can stand in for. While more than `wanted` are left, it goes on to
 * those that gain under 10%, and while more than `most` are, to any. Gives how many are left to check.
 */
size_t columns_mark_spare(time_table *table, size_t wanted, size_t most);
void columns_clear_spare(time_table *table);

/* Whether the leader may be stored. One that stands in for a far better spare column, or loses to the default, waits.
 */
bool leader_is_good_enough(const time_table *table, const table_row *row);

#endif
