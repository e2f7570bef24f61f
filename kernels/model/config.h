/* Reading and writing configurations. */
#ifndef KERNELS_MODEL_CONFIG_H
#define KERNELS_MODEL_CONFIG_H

#include "kernels/model/problem.h"

/* Each fails on what the family does not list: the first with -1. */
int config_find_parameter(const family *family, const char *name, error *err);
bool parameter_find_value(const parameter *parameter, value wanted, uint16_t *index, error *err);

/* Reads "BLOCK=256,ITEMS=4". A parameter that is left out is as in the problem's default. */
bool config_parse_for(const problem *problem, const char *typed, config *result, error *err);

/* With no shape at hand, it is as in the family's last default. */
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
