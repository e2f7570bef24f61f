/* Shapes and configurations as the database spells them: JSON with sorted keys, so that equal ones are equal text. */
#ifndef DB_STORE_KEYS_H
#define DB_STORE_KEYS_H

#include "kernels/model/family.h"

void key_of_shape(const family *family, const shape *shape, text *key);
void key_of_config(const family *family, const config *config, text *key);

/* False when the key comes from a revision that had a name or a value which this one lacks. */
bool key_to_shape(const family *family, const char *key, shape *result);
bool key_to_config(const family *family, const char *key, config *result);

#endif
