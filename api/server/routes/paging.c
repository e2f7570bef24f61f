#include "api/server/routes/paging.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/json_text.h"

enum {
    DEFAULT_LIMIT = 100,
    MAX_LIMIT = 1000
};

typedef struct {
    int64_t after;
    int64_t limit;
    int64_t written;
    bool has_more;
} page;

/* One item more than is wanted tells whether the list goes on. */
static bool append_some(call *call, const paged_list *list, const void *filter, page *page, error *err) {
    int64_t wanted = MIN(page->limit - page->written, list->items_at_once);
    json_t *items = list->fetch(call, filter, page->after, wanted + 1, err);
    TRY(items);

    page->has_more = json_array_size(items) > (size_t)wanted;
    for (size_t i = 0; i < MIN(json_array_size(items), (size_t)wanted); i++) {
        const json_t *item = json_array_get(items, i);
        text_append(&call->reply.body, page->written++ > 0 ? "," : "");
        text_append_json(&call->reply.body, item);
        page->after = list->by_position ? page->after + 1 : json_integer_value(json_object_get(item, "id"));
    }
    json_decref(items);
    return reply_spill(&call->reply, err);
}

static bool append_items(call *call, const paged_list *list, const void *filter, page *page, error *err) {
    do {
        TRY(append_some(call, list, filter, page, err));
    } while (page->has_more && page->written < page->limit);
    return true;
}

bool page_reply(call *call, const paged_list *list, const void *filter, error *err) {
    const request *request = &call->request;
    bool is_whole = list->is_whole && !request_value(request, "limit") && !request_value(request, "after");
    page page = {.limit = is_whole ? INT64_MAX : DEFAULT_LIMIT};
    TRY(request_integer(request, "after", 0, INT64_MAX, &page.after, err));
    TRY(request_integer(request, "limit", 1, MAX_LIMIT, &page.limit, err));

    text *out = &call->reply.body;
    text_printf(out, "{\"%s\":[", list->name);
    TRY(!call->store || store_begin(call->store, STORE_READ, err));
    bool ok = append_items(call, list, filter, &page, err);
    TRY(call->store ? store_end(call->store, ok, err) : ok);

    if (page.has_more) {
        text_printf(out, "],\"next\":%" PRId64 "}\n", page.after);
    } else {
        text_append(out, is_whole ? "]}\n" : "],\"next\":null}\n");
    }
    return true;
}
