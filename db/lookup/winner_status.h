/* What an answer says about the winner that it comes from. */
#ifndef DB_LOOKUP_WINNER_STATUS_H
#define DB_LOOKUP_WINNER_STATUS_H

#include <stdbool.h>

typedef struct {
    bool verified;
    bool stale;
    bool pinned;
    bool shipped; /* It is built in, and not of the user's database. */
    const char *measured_json;
} winner_status;

#endif
