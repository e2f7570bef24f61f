#include "api/server/http/response_cache.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct cached_response {
    struct MHD_Response *response;
    size_t key_size;
    char key[];
} cached_response;

static bool add_word(response_key *key, const char *word) {
    char *end = memccpy(key->bytes + key->size, word, '\0', sizeof key->bytes - key->size);
    TRY(end);
    key->size = (size_t)(end - key->bytes);
    return true;
}

bool response_key_make(const request *request, uint64_t version, response_key *result) {
    memcpy(result->bytes, &version, sizeof version);
    result->size = sizeof version;
    TRY(add_word(result, request->path));
    for (size_t i = 0; i < request->parameter_count; i++) {
        TRY(add_word(result, request->parameters[i].name) && add_word(result, request->parameters[i].value));
    }
    result->hash = XXH3_64bits(result->bytes, result->size);
    return true;
}

static struct MHD_Response *find(const response_set *set, const response_key *key) {
    for (size_t way = 0; way < RESPONSE_CACHE_WAYS; way++) {
        const cached_response *entry = set->hashes[way] == key->hash ? set->entries[way] : NULL;
        if (entry && entry->key_size == key->size && memcmp(entry->key, key->bytes, key->size) == 0) {
            return entry->response;
        }
    }
    return NULL;
}

bool response_cache_send(response_cache *cache, const response_key *key, struct MHD_Connection *connection) {
    pthread_mutex_lock(&cache->lock);
    struct MHD_Response *response = find(&cache->sets[key->hash % RESPONSE_CACHE_SETS], key);
    bool sent = response && MHD_queue_response(connection, MHD_HTTP_OK, response) == MHD_YES;
    pthread_mutex_unlock(&cache->lock);
    return sent;
}

static void entry_free(cached_response *entry) {
    if (entry) {
        MHD_destroy_response(entry->response);
        free(entry);
    }
}

void response_cache_put(response_cache *cache, const response_key *key, struct MHD_Response *response) {
    cached_response *added = malloc(sizeof *added + key->size);
    if (!added) {
        MHD_destroy_response(response);
        return;
    }
    *added = (cached_response){response, key->size};
    memcpy(added->key, key->bytes, key->size);

    response_set *set = &cache->sets[key->hash % RESPONSE_CACHE_SETS];
    pthread_mutex_lock(&cache->lock);
    cached_response *oldest = set->entries[RESPONSE_CACHE_WAYS - 1];
    for (size_t way = RESPONSE_CACHE_WAYS - 1; way > 0; way--) {
        set->hashes[way] = set->hashes[way - 1];
        set->entries[way] = set->entries[way - 1];
    }
    set->hashes[0] = key->hash;
    set->entries[0] = added;
    pthread_mutex_unlock(&cache->lock);
    entry_free(oldest);
}

void response_cache_free(response_cache *cache) {
    for (size_t i = 0; i < RESPONSE_CACHE_SETS; i++) {
        for (size_t way = 0; way < RESPONSE_CACHE_WAYS; way++) {
            entry_free(cache->sets[i].entries[way]);
        }
    }
}
