/*
 * Finished responses, headers and all, by the request that got them. Every rank of a job asks the same, and so does its
 * next run. libmicrohttpd counts a response's users, so one can be dropped here while it is still being sent.
 */
#ifndef API_SERVER_HTTP_RESPONSE_CACHE_H
#define API_SERVER_HTTP_RESPONSE_CACHE_H

#include <pthread.h>

#include "api/server/http/request.h"

enum {
    RESPONSE_CACHE_SETS = 2048,
    RESPONSE_CACHE_WAYS = 4
};

struct MHD_Response;

typedef struct {
    uint64_t hash;
    size_t size;
    char bytes[256];
} response_key;

/* The newest comes first. */
typedef struct {
    uint64_t hashes[RESPONSE_CACHE_WAYS];
    struct cached_response *entries[RESPONSE_CACHE_WAYS];
} response_set;

/* Start from {0}. Any thread may use it. */
typedef struct {
    pthread_mutex_t lock;
    response_set sets[RESPONSE_CACHE_SETS];
} response_cache;

/* From the path, the parameters, and the version of the data that answers. False for a request that is too long. */
bool response_key_make(const request *request, uint64_t version, response_key *result);

/* Queues the response with status 200, if it is there. */
bool response_cache_send(response_cache *cache, const response_key *key, struct MHD_Connection *connection);

/* Takes the response over. */
void response_cache_put(response_cache *cache, const response_key *key, struct MHD_Response *response);

void response_cache_free(response_cache *cache);

#endif
