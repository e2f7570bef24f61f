/* The families of one database or export, each read when first asked for. Threads may share it. */
#ifndef API_C_FAMILY_CACHE_H
#define API_C_FAMILY_CACHE_H

#include "db/lookup/family_index.h"

typedef struct family_cache family_cache;

/* Tells a database from an export by its content. NULL is the default database, which need not exist. */
family_cache *family_cache_open(const char *path, error *err);
void family_cache_close(family_cache *families);

/* By the stored manifest, as at every other door. The result lives as long as the family cache. */
const family_index *family_cache_for_lookup(family_cache *families, const char *name_or_path, error *err);

/* By the installed manifest, which alone comes with sources. */
const family_index *family_cache_for_run(family_cache *families, const char *name_or_path, error *err);

#endif
