/* Moments of wall-clock time: microseconds since 1970 in the database, RFC 3339 in UTC outside it. */
#ifndef DB_STORE_TIMESTAMP_H
#define DB_STORE_TIMESTAMP_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char text[48];
} timestamp_text;

int64_t timestamp_now(void);

/* "2026-01-31T23:59:59.000000Z". Parsing takes up to six decimals, or none, and an offset such as +02:00. */
timestamp_text timestamp_format(int64_t moment);
bool timestamp_parse(const char *typed, int64_t *moment);

#endif
