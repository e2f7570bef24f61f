/* Reading and writing configurations. A parameter that is left out takes its default. */
#ifndef KERNELS_MODEL_CONFIG_H
#define KERNELS_MODEL_CONFIG_H

#include "kernels/model/family.h"

/* Both fail on a parameter or a value that the family does not list. The first reads "BLOCK=256,ITEMS=4". */
bool config_parse(const family *family, const char *typed, config *result, error *err);
bool config_from_json(const family *family, const json_t *object, config *result, error *err);

/* Appends "BLOCK=256,ITEMS=4". */
void config_format(const family *family, const config *config, text *out);
json_t *config_to_json(const family *family, const config *config);

/* Puts "with BLOCK=256: " before the message of an error that is already set. It is false. */
bool config_blame(const family *family, const config *config, error *err);

value config_value(const family *family, const config *config, size_t parameter_index);
bool config_equal(const config *a, const config *b);

#endif
