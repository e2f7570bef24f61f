/* Members of the JSON from which a command words its answer. What is not known is null there. */
#ifndef TUNER_CLI_MEMBERS_H
#define TUNER_CLI_MEMBERS_H

#include <jansson.h>

/* For a time, or a ratio or rate, of which 0 means unknown. */
static inline json_t *positive_or_null(double number) {
    return number > 0 ? json_real(number) : json_null();
}

/* 0 when there is none. */
static inline double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* Empty when there is none. */
static inline const char *string_at(const json_t *object, const char *key) {
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

#endif
