/* Where the database is, and whether it is safe there. */
#ifndef DB_STORE_LOCATION_H
#define DB_STORE_LOCATION_H

#include <limits.h>

#include "base/text.h"

/* Appends `chosen`, else $TUNER_DB, else the default, spelt so that SQLite cannot take it for a URI or ":memory:". */
bool location_resolve(const char *chosen, text *path, error *err);

/* Whether `chosen` or $TUNER_DB names a file. */
bool location_is_named(const char *chosen);

/*
 * As location_resolve, for results that are on their way to a server. Where the default is on a network file system, or
 * there is no home, it is a database of this user's in $TMPDIR or /var/tmp.
 */
bool location_for_uploads(const char *chosen, text *path, error *err);

/* Fails on a network file system, where SQLite's locks and shared memory do not hold. The file need not exist. */
bool location_check_local(const char *path, error *err);

/* The path with a suffix, such as "-wal". One that is cut short is too long for the system too. */
typedef struct {
    char text[PATH_MAX + 1];
} file_name;
file_name location_beside(const char *path, const char *suffix);

bool location_create_folder(const char *path, error *err);

#endif
