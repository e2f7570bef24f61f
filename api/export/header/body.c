#include "api/export/header/body.h"

#include <string.h>

bool body_define(header_body *body, size_t start, const family *family, error *err) {
    if (!text_check(&body->code, err)) {
        return false;
    }
    const char *name = body->code.data + start;
    if (map_has(&body->defined, name, strlen(name))) {
        return error_set(err, ERROR_INVALID, "%s cannot go into this header: %s would be defined twice", family->name,
                         name);
    }
    return map_put(&body->defined, name, strlen(name), NULL, err);
}

bool body_append_name(header_body *body, const family *family, const char *suffix, error *err) {
    size_t start = body->code.length;
    text_printf(&body->code, "tuner_%s_%s", family->name, suffix);
    return body_define(body, start, family, err);
}
