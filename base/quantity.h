/* Amounts with a unit, as people type them. Both are false for anything else, and for 0. */
#ifndef BASE_QUANTITY_H
#define BASE_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* 90, 90s, 500ms, 5m, 2h, 30d or 1h30m. */
bool duration_parse(const char *typed, double *result_s);

/* 4096, 500M, 1.5GB or 2 GiB. Every unit is a power of 1024. */
bool size_parse(const char *typed, uint64_t *result_bytes);

#endif
