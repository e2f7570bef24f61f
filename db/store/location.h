/* Where the database is, and whether it is safe there. */
#ifndef DB_STORE_LOCATION_H
#define DB_STORE_LOCATION_H

#include "base/text.h"

/* Appends `chosen`, else $TUNER_DB, else the default, spelt so that SQLite cannot take it for a URI or ":memory:". */
bool location_resolve(const char *chosen, text *path, error *err);

/* Fails on a network file system, where SQLite's locks and shared memory do not hold. The file need not exist. */
bool location_check_local(const char *path, error *err);

bool location_create_folder(const char *path, error *err);

#endif
