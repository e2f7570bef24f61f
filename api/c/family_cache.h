/* The families of a database, an export or a server, each read when first asked for, and their answers. Threads may
 * share it. */
#ifndef API_C_FAMILY_CACHE_H
#define API_C_FAMILY_CACHE_H

#include "db/lookup/answer.h"

typedef struct family_cache family_cache;

/*
 * Tells a database from an export by its content. NULL is the default database, which need not exist; it then has only
 * the families that a server in $TUNER_SERVER lacks.
 */
family_cache *family_cache_open(const char *path, error *err);
void family_cache_close(family_cache *families);

/* Fails if there is a server, and the latest request to it failed. */
bool family_cache_check_server(const family_cache *families, error *err);

typedef struct {
    family *family;

    /* For family_cache.c. */
    family_cache *cache;
    family_index *index; /* Of all its results, once that is worth reading. */
    size_t shapes_read;
} cached_family;

/* With its sources if they are at hand, and else as it is stored. The result lives as long as the cache. */
cached_family *family_cache_get(family_cache *families, const char *name_or_path, bool needs_sources, error *err);

/* Opens the file again, or asks the server, and forgets the family. What family_cache_get has given stays valid. */
bool family_cache_reload(family_cache *families, const char *name_or_path, error *err);

/* Start from {0}, and free its text. */
typedef struct {
    config config;
    bool is_winner;
    uint16_t alignments[FAMILY_MAX_BUFFERS];
    bool has_tested_alignments;
    text json;
} found_answer;

/*
 * The first answer that is none of the configurations already `tried`. With none, it is ERROR_NOT_FOUND. A first answer
 * that is not exact is recorded as a miss.
 */
bool family_cache_answer(cached_family *cached, const query *asked, const config *tried, size_t tried_count,
                         found_answer *result, error *err);

#endif
