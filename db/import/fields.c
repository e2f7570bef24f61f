#include "db/import/fields.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/chars.h"
#include "base/text.h"
#include "db/store/timestamp.h"

/* NULL when absent or null. */
static const json_t *member(const fields *fields, const char *name) {
    const json_t *node = json_object_get(fields->object, name);
    return json_is_null(node) ? NULL : node;
}

bool field_given(const fields *fields, const char *name) {
    return member(fields, name) != NULL;
}

void field_reject(fields *fields, const char *name, const char *expected) {
    if (fields->ok) {
        error_set(fields->err, ERROR_INVALID, "\"%s\" must be %s", name, expected);
        fields->ok = error_blame(fields->err, name);
    }
}

fields fields_of(const json_t *object, const char *const *required, error *err) {
    fields result = {object, json_is_object(object) || error_set(err, ERROR_INVALID, "expected a JSON object"), err};
    for (; *required; required++) {
        if (!member(&result, *required)) {
            field_reject(&result, *required, "given");
        }
    }
    return result;
}

void fields_allow_only(fields *fields, const char *const *known) {
    size_t count = 0;
    while (known[count]) {
        count++;
    }

    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach((json_t *)fields->object, name, node) {
        if (fields->ok && string_index(name, known, count) < 0) {
            error_set(fields->err, ERROR_INVALID, "there is no field \"%s\"%s", name,
                      suggestion_among(name, known, count).hint);
            fields->ok = error_blame(fields->err, name);
        }
    }
}

int64_t field_integer(fields *fields, const char *name, int64_t min, int64_t max) {
    const json_t *node = member(fields, name);
    int64_t number = json_integer_value(node);
    bool whole = json_is_integer(node);
    if (json_is_real(node) && json_real_value(node) > -0x1p53 && json_real_value(node) < 0x1p53) {
        number = (int64_t)json_real_value(node);
        whole = (double)number == json_real_value(node);
    }
    if (node && (!whole || number < min || number > max)) {
        char expected[96];
        snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, min, max);
        field_reject(fields, name, expected);
        return 0;
    }
    return number;
}

int field_count(fields *fields, const char *name) {
    return (int)field_integer(fields, name, 0, INT_MAX);
}

double field_amount(fields *fields, const char *name) {
    const json_t *node = member(fields, name);
    double number = json_number_value(node);
    if (node && !(json_is_number(node) && number >= 0 && number <= 1e15)) {
        field_reject(fields, name, "a number from 0 to 1e15");
    }
    return number;
}

bool field_truth(fields *fields, const char *name) {
    const json_t *node = member(fields, name);
    if (node && !json_is_boolean(node)) {
        field_reject(fields, name, "true or false");
    }
    return json_is_true(node);
}

const char *field_string(fields *fields, const char *name) {
    const json_t *node = member(fields, name);
    if (node && !json_is_string(node)) {
        field_reject(fields, name, "a string");
    }
    return json_is_string(node) ? json_string_value(node) : "";
}

const json_t *field_object(fields *fields, const char *name) {
    const json_t *node = member(fields, name);
    if (node && !json_is_object(node)) {
        field_reject(fields, name, "an object");
    }
    return node;
}

const json_t *field_objects(fields *fields, const char *name, size_t max_count) {
    const json_t *list = member(fields, name);
    bool objects = !list || json_is_array(list);
    for (size_t i = 0; objects && i < json_array_size(list); i++) {
        objects = json_is_object(json_array_get(list, i));
    }

    if (!objects) {
        field_reject(fields, name, "a list of objects");
    } else if (fields->ok && json_array_size(list) > max_count) {
        error_set(fields->err, ERROR_LIMIT, "\"%s\" has %zu items; the limit is %zu", name, json_array_size(list),
                  max_count);
        fields->ok = error_blame(fields->err, name);
    }
    return list;
}

digest field_digest(fields *fields, const char *name) {
    const char *hex = field_string(fields, name);
    digest result = {0};
    if (hex[0] && !digest_parse(hex, &result)) {
        field_reject(fields, name, "32 hexadecimal digits in lower case");
    }
    return result;
}

int64_t field_moment(fields *fields, const char *name) {
    int64_t moment = 0;
    if (member(fields, name) && !timestamp_parse(field_string(fields, name), &moment)) {
        field_reject(fields, name, "a time with its zone, such as 2026-01-31T23:59:59Z");
    }
    return moment;
}

int field_choice(fields *fields, const char *name, const char *const *choices, size_t count) {
    int found = member(fields, name) ? string_index(field_string(fields, name), choices, count) : 0;
    if (found >= 0) {
        return found;
    }

    text expected = {0};
    for (size_t i = 0; i < count; i++) {
        text_printf(&expected, "%s%s", i == 0 ? "one of " : ", ", choices[i]);
    }
    field_reject(fields, name, text_string(&expected));
    text_free(&expected);
    return 0;
}

void field_label(fields *fields, const char *name, char *destination, size_t capacity) {
    bool plain = string_copy(destination, capacity, field_string(fields, name));
    for (const char *at = destination; *at; at++) {
        plain = plain && (unsigned char)*at >= ' ' && *at != '\x7F';
    }
    if (!plain) {
        char expected[96];
        snprintf(expected, sizeof expected, "at most %zu bytes, with no line break or other control character",
                 capacity - 1);
        field_reject(fields, name, expected);
    }
}
