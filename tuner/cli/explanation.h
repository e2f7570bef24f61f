/* What `tuner explain --json` gives, as tables for a person. */
#ifndef TUNER_CLI_EXPLANATION_H
#define TUNER_CLI_EXPLANATION_H

#include <jansson.h>

#include "base/error.h"

bool explanation_print(const json_t *facts, error *err);

#endif
