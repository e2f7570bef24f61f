#include "api/server/service/answer_cache.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct cached_answer {
    uint64_t version;
    size_t key_size;
    size_t answer_size;
    char bytes[]; /* The key, then the answer. */
} cached_answer;

bool answer_key_add(answer_key *key, const char *word) {
    size_t size = strlen(word) + 1;
    TRY(size <= sizeof key->bytes - key->size);
    memcpy(key->bytes + key->size, word, size);
    key->size += size;
    return true;
}

static cached_answer **slot_of(answer_cache *cache, const answer_key *key) {
    return &cache->slots[XXH3_64bits(key->bytes, key->size) % ANSWER_CACHE_SLOTS];
}

bool answer_cache_get(answer_cache *cache, const answer_key *key, text *out) {
    cached_answer **slot = slot_of(cache, key);
    pthread_mutex_lock(&cache->lock);
    const cached_answer *found = *slot;
    bool is_hit = found && found->version == key->version && found->key_size == key->size &&
                  memcmp(found->bytes, key->bytes, key->size) == 0;
    if (is_hit) {
        text_append_bytes(out, found->bytes + found->key_size, found->answer_size);
    }
    pthread_mutex_unlock(&cache->lock);
    return is_hit;
}

void answer_cache_put(answer_cache *cache, const answer_key *key, const text *answer) {
    cached_answer *added = answer->failed ? NULL : malloc(sizeof *added + key->size + answer->length);
    if (!added) {
        return;
    }
    *added = (cached_answer){key->version, key->size, answer->length};
    memcpy(added->bytes, key->bytes, key->size);
    memcpy(added->bytes + key->size, answer->data, answer->length);

    cached_answer **slot = slot_of(cache, key);
    pthread_mutex_lock(&cache->lock);
    cached_answer *replaced = *slot;
    *slot = added;
    pthread_mutex_unlock(&cache->lock);
    free(replaced);
}

void answer_cache_free(answer_cache *cache) {
    for (size_t i = 0; i < ANSWER_CACHE_SLOTS; i++) {
        free(cache->slots[i]);
    }
}
