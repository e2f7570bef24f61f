/* The latest exact answers, by the query that got them. Every rank of a job asks the same, and so does its next run. */
#ifndef API_SERVER_SERVICE_ANSWER_CACHE_H
#define API_SERVER_SERVICE_ANSWER_CACHE_H

#include <pthread.h>
#include <stdint.h>

#include "base/text.h"

enum {
    ANSWER_CACHE_SLOTS = 8192
};

typedef struct {
    uint64_t version; /* Of the snapshot that answers. */
    size_t size;
    char bytes[256];
} answer_key;

/* Start from {0}. Any thread may use it. */
typedef struct {
    pthread_mutex_t lock;
    struct cached_answer *slots[ANSWER_CACHE_SLOTS];
} answer_cache;

/* False when there is no room for it; such a query is not cached. */
bool answer_key_add(answer_key *key, const char *word);

/* Appends the answer, if it is there. */
bool answer_cache_get(answer_cache *cache, const answer_key *key, text *out);

/* It replaces whatever has the same slot. */
void answer_cache_put(answer_cache *cache, const answer_key *key, const text *answer);

void answer_cache_free(answer_cache *cache);

#endif
