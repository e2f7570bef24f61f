/* The options of the commands that show a nightly report. */
#ifndef TUNER_CLI_REPORTING_H
#define TUNER_CLI_REPORTING_H

#include "tuner/cli/command.h"
#include "tuner/nightly/report.h"

/* clang-format off */
#define OPTIONS_REPORTING \
    {.name = "output", .value = "FILE", \
     .help = "write the report here too: .md, .json or text", .letter = 'o', .repeats = true}, \
    {.name = "markdown", .help = "print Markdown"}, \
    OPTION_JSON
/* clang-format on */

/* Finds, before hours of work, what would keep its report from being written. */
bool reporting_check(const arguments *arguments, error *err);

bool reporting_show(const arguments *arguments, const nightly_report *report, error *err);

#endif
