/* A report for people. It may have come from anywhere, so a missing member is blank and every string stays text. */
#ifndef TUNER_NIGHTLY_RENDERING_H
#define TUNER_NIGHTLY_RENDERING_H

#include <jansson.h>

#include "base/text.h"

typedef enum {
    REPORT_TEXT,
    REPORT_MARKDOWN,
    REPORT_JSON,
} report_format;

/* By its ending: .json, .md, or any other. */
report_format report_format_of_path(const char *path);

void report_render(const json_t *report, report_format format, text *out);

#endif
