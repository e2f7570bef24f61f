/* The maps of api/winners/range_maps.h, drawn in letters. */
#ifndef TUNER_CLI_RANGE_DRAWING_H
#define TUNER_CLI_RANGE_DRAWING_H

#include <jansson.h>

#include "base/text.h"

/* After an empty line. */
void range_drawing_append(const json_t *range, text *out);

#endif
