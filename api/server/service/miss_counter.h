/* Counts missed queries in a table of fixed size, which a thread of its own empties into the database. */
#ifndef API_SERVER_SERVICE_MISS_COUNTER_H
#define API_SERVER_SERVICE_MISS_COUNTER_H

#include "db/lookup/answer.h"

typedef struct miss_counter miss_counter;

/* The path must outlive it. */
miss_counter *miss_counter_start(const char *database_path, error *err);

/* Stores what is left. */
void miss_counter_stop(miss_counter *counter);

/* Ignores an exact answer, and a query that names no GPU. It never touches the disk. False if it was not counted. */
bool miss_counter_count(miss_counter *counter, const answer *answer, int64_t times);

/* Queries that were not counted because the table was full. */
uint64_t miss_counter_dropped(const miss_counter *counter);

#endif
