/* A hash map from strings of bytes to pointers. Start from {0}. It copies its keys, and does not own its values. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/error.h"

typedef struct {
    struct map_entry *entries;
} map;

/* Adds the key, or replaces its value. A set is a map whose values are NULL. */
bool map_put(map *map, const void *key, size_t key_size, void *value, error *err);
void map_free(map *map);

bool map_has(const map *map, const void *key, size_t key_size);
/* NULL for a key that is absent. */
void *map_get(const map *map, const void *key, size_t key_size);
size_t map_count(const map *map);

/* In the order in which the keys were first put: `for (map_entry *at = map->entries; at; at = map_next(at))`. */
typedef struct map_entry map_entry;
map_entry *map_next(const map_entry *entry);
const char *map_key(const map_entry *entry); /* A NUL follows its bytes. */
void *map_value(const map_entry *entry);

#endif
