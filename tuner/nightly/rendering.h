/* A report as text. It may have come from anywhere, so none of its strings can become markup. */
#ifndef TUNER_NIGHTLY_RENDERING_H
#define TUNER_NIGHTLY_RENDERING_H

#include "base/text.h"
#include "tuner/nightly/report.h"

typedef enum {
    REPORT_TEXT,
    REPORT_MARKDOWN,
    REPORT_JSON,
} report_format;

/* By its ending: .json, .md, or any other. */
report_format report_format_of_path(const char *path);

void report_render(const nightly_report *report, report_format format, text *out);

/* Replaces the file, in the format of its ending. */
bool report_write(const nightly_report *report, const char *path, error *err);

#endif
