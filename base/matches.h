/* The files of a folder whose names fit a pattern. */
#ifndef BASE_MATCHES_H
#define BASE_MATCHES_H

#include <glob.h>

#include "base/error.h"

/* Sorted. Only the pattern has wildcards, and a missing folder is empty. Call globfree even on failure. */
bool folder_match(const char *folder, const char *pattern, glob_t *result, error *err);

#endif
