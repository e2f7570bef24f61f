/* Shapes and configurations as the database spells them: JSON with sorted keys, so that equal ones are equal text. */
#ifndef DB_STORE_KEYS_H
#define DB_STORE_KEYS_H

#include "base/map.h"
#include "kernels/model/family.h"

void key_of_shape(const family *family, const shape *shape, text *key);
void key_of_config(const family *family, const config *config, text *key);

/* False when the key comes from a revision that had a name or a value which this one lacks. */
bool key_to_shape(const family *family, const char *key, shape *result);
bool key_to_config(const family *family, const char *key, config *result);

/* key_to_config for many rows, which repeat few configurations. Start from {0}, and keep to one family. */
typedef struct {
    map configs;
    arena arena;
} config_keys;
bool config_keys_read(config_keys *keys, const family *family, const char *key, config *result);
void config_keys_free(config_keys *keys);

#endif
