/* Long lists come in pages: a reply's `next` is the `after` of the page that follows, or null on the last. */
#ifndef API_SERVER_ROUTES_PAGING_H
#define API_SERVER_ROUTES_PAGING_H

#include "api/server/routes/routes.h"

typedef struct {
    int64_t after;
    int64_t limit;
    int64_t fetch; /* How many items to ask the store for: one more, to learn whether there is a next page. */
} page;

bool page_read(const request *request, page *result, error *err);

/* {"NAME": items, "next": id}. Releases the items; NULL passes on their error. */
bool page_reply(const page *page, const char *name, json_t *items, reply *reply, error *err);

/* The {id} of a path. One that is no number is 0, which nothing has. */
int64_t call_id(const call *call);

#endif
