/* The families that queries can name: those with a stored revision, and those that are installed. */
#ifndef DB_STORE_FAMILIES_H
#define DB_STORE_FAMILIES_H

#include "db/store/store.h"
#include "kernels/manifest/catalog.h"

/* Release with catalog_free. */
bool families_list(store *store, catalog *result, error *err);

/* The current stored revision; or the installed family, when nothing is stored. Else ERROR_NOT_FOUND. */
family *families_load(store *store, const char *name, error *err);

/* The stored revision that revisions_find means. */
family *families_load_revision(store *store, const char *name, const char *typed, error *err);

/*
 * The sources that this machine has for a name, or NULL: on TUNER_PATH, in a folder of that name here, where the
 * current revision was tuned from, or built in. `store` may be NULL.
 */
bool families_find_sources(store *store, const char *name, family **result, error *err);

/* The code that answers on this machine: that at a path; for a name its sources if they are at hand, else
 * families_load. */
family *families_open(store *store, const char *name_or_path, error *err);

/* The installed family, or the one at this path, which unlike a stored one has sources. It has steps to run. */
family *families_open_sources(store *store, const char *name_or_path, error *err);

/* Sets that error, with a guess at what was meant, and is false. */
bool families_fail_unknown(const catalog *known, const char *name, error *err);

#endif
