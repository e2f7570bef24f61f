#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct map_entry {
    UT_hash_handle hh;
    void *value;
    char key[];
};

/* NOLINTBEGIN(readability-function-size): uthash's macros. */
static map_entry *find(const map *map, const void *key, size_t key_size) {
    map_entry *found = NULL;
    HASH_FIND(hh, map->entries, key, (unsigned)key_size, found);
    return found;
}

static bool add(map *map, map_entry *entry, size_t key_size) {
    HASH_ADD(hh, map->entries, key, (unsigned)key_size, entry);
    return entry->hh.tbl != NULL;
}
/* NOLINTEND(readability-function-size) */

bool map_put(map *map, const void *key, size_t key_size, void *value, error *err) {
    map_entry *entry = find(map, key, key_size);
    if (!entry) {
        entry = calloc(1, sizeof *entry + key_size + 1);
        if (!entry) {
            return error_out_of_memory(err);
        }
        memcpy(entry->key, key, key_size);
        if (!add(map, entry, key_size)) {
            free(entry);
            return error_out_of_memory(err);
        }
    }
    entry->value = value;
    return true;
}

void map_free(map *map) {
    map_entry *entry = map->entries;
    HASH_CLEAR(hh, map->entries);
    while (entry) {
        map_entry *next = map_next(entry);
        free(entry);
        entry = next;
    }
}

bool map_has(const map *map, const void *key, size_t key_size) {
    return find(map, key, key_size) != NULL;
}

void *map_get(const map *map, const void *key, size_t key_size) {
    const map_entry *entry = find(map, key, key_size);
    return entry ? entry->value : NULL;
}

size_t map_count(const map *map) {
    return HASH_COUNT(map->entries);
}

map_entry *map_next(const map_entry *entry) {
    return entry->hh.next;
}

const char *map_key(const map_entry *entry) {
    return entry->key;
}

void *map_value(const map_entry *entry) {
    return entry->value;
}
