/* The lists of db/store/listings.h, followed by what only the shipped results have, marked as "shipped". */
#ifndef API_WINNERS_WITH_SHIPPED_H
#define API_WINNERS_WITH_SHIPPED_H

#include "db/store/listings.h"

json_t *with_shipped_gpus(store *store, int64_t skipped, int64_t limit, error *err);
json_t *with_shipped_winners(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err);

#endif
