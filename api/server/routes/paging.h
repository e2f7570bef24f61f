/*
 * Lists come in pages: a reply's `next` is the `after` of the page that follows, or null on the last. A page is read
 * from the database a few items at a time, and waits for the client in a file, so its size costs no memory.
 */
#ifndef API_SERVER_ROUTES_PAGING_H
#define API_SERVER_ROUTES_PAGING_H

#include "api/server/routes/routes.h"

typedef struct {
    const char *name;

    /* An array of the items that follow `after`, or the first ones for 0. Fewer than `count` end the list. */
    json_t *(*fetch)(call *call, const void *filter, int64_t after, int64_t count, error *err);

    int64_t items_at_once;
    bool by_position; /* `after` counts items. Otherwise it is the "id" of one. */
    bool is_whole;    /* Unless `limit` or `after` is given, it comes in one piece, with no `next`. */
} paged_list;

/* Replies {"NAME": [...], "next": ...}. */
bool page_reply(call *call, const paged_list *list, const void *filter, error *err);

#endif
