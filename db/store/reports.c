#include "db/store/reports.h"

#include <inttypes.h>

#include "base/json_text.h"
#include "db/store/sql.h"

#define SELECT_REPORT "SELECT id, at AS 'at:time', body AS 'body:json' FROM reports "

bool reports_add(store *store, const json_t *body, int64_t at, bool *added, error *err) {
    text content = {0};
    text_append_json(&content, body);
    size_t body_length = content.length;
    text_printf(&content, "%" PRId64, at);
    digest uid = digest_of(text_string(&content), content.length);
    text_truncate(&content, body_length);

    int64_t id = 0;
    bool ok = text_check(&content, err) &&
              sql_integer(store,
                          SQL("INSERT INTO reports (uid, body, at) SELECT ?1, ?2, ?3 "
                              "WHERE NOT EXISTS (SELECT 1 FROM reports WHERE uid = ?1) RETURNING id",
                              value_string(uid.hex), value_string(content.data), value_int(at)),
                          &id, err);
    *added = id != 0;
    text_free(&content);
    return ok;
}

json_t *reports_get(store *store, int64_t id, error *err) {
    return sql_one(store, SQL(SELECT_REPORT "WHERE id = ?", value_int(id)), "report", err);
}

json_t *reports_list(store *store, int64_t after, int64_t limit, error *err) {
    return sql_list(store,
                    SQL(SELECT_REPORT "WHERE ?1 = 0 OR (at, id) < (SELECT at, id FROM reports WHERE id = ?1) "
                                      "ORDER BY at DESC, id DESC LIMIT ?2",
                        value_int(after), value_int(limit)),
                    err);
}
