/* The families that queries can name: those with a stored revision, and those that are installed. */
#ifndef DB_STORE_FAMILIES_H
#define DB_STORE_FAMILIES_H

#include "db/store/store.h"
#include "kernels/manifest/catalog.h"

/* Release with catalog_free. */
bool families_list(store *store, catalog *result, error *err);

/* The current stored revision; or the installed family, when nothing is stored. Else ERROR_NOT_FOUND. */
family *families_load(store *store, const char *name, error *err);

/* The installed family, or the one at this path, which unlike a stored one has sources. It has steps to run. */
family *families_open_sources(store *store, const char *name_or_path, error *err);

/* Sets that error, with a guess at what was meant, and is false. */
bool families_fail_unknown(const catalog *known, const char *name, error *err);

#endif
