/* Counts missed queries in a table of fixed size, which a thread of its own empties into the database. */
#ifndef API_SERVICE_TALLY_H
#define API_SERVICE_TALLY_H

#include "db/lookup/answer.h"

typedef struct tally tally;

tally *tally_start(const char *database_path, error *err);

/* Stores what is left. */
void tally_stop(tally *tally);

/* Ignores an exact answer, and a query that names no GPU. It never touches the disk. */
void tally_count(tally *tally, const answer *answer);

/* Queries that were not counted because the table was full. */
uint64_t tally_dropped(const tally *tally);

#endif
