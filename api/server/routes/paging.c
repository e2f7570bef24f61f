#include "api/server/routes/paging.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_LIMIT = 100,
    MAX_LIMIT = 1000
};

bool page_read(const request *request, page *result, error *err) {
    *result = (page){.limit = DEFAULT_LIMIT};
    bool ok = request_integer(request, "after", 0, INT64_MAX, &result->after, err) &&
              request_integer(request, "limit", 1, MAX_LIMIT, &result->limit, err);
    result->fetch = ok ? result->limit + 1 : 0;
    return ok;
}

bool page_reply(const page *page, const char *name, json_t *items, reply *reply, error *err) {
    if (!items) {
        return false;
    }
    size_t limit = (size_t)page->limit;
    bool more = json_array_remove(items, limit) == 0;
    json_t *next = more ? json_object_get(json_array_get(items, limit - 1), "id") : json_null();

    json_t *object = json_pack("{s:o, s:O}", name, items, "next", next);
    return object ? reply_json(reply, object, err) : error_out_of_memory(err);
}

int64_t call_id(const call *call) {
    return call->operand[strspn(call->operand, "0123456789")] ? 0 : strtoll(call->operand, NULL, 10);
}
