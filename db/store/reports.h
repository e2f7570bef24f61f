/* The reports of nightly runs. To the database a report is any JSON object. */
#ifndef DB_STORE_REPORTS_H
#define DB_STORE_REPORTS_H

#include <jansson.h>

#include "db/store/store.h"

/* The same body at the same moment is the same report, and is added once. */
bool reports_add(store *store, const json_t *body, int64_t at, bool *added, error *err);

/* Each is {"id", "at", "body"}. The list has the newest first, and starts after the id `after` unless that is 0. */
json_t *reports_get(store *store, int64_t id, error *err);
json_t *reports_list(store *store, int64_t after, int64_t limit, error *err);

#endif
