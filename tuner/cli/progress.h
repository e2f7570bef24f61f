/* A run's progress on standard error: one line that rewrites itself on a terminal, else a plain line now and then. */
#ifndef TUNER_CLI_PROGRESS_H
#define TUNER_CLI_PROGRESS_H

#include "tuner/range/range_tuning.h"

typedef struct {
    bool on_terminal;
    bool line_is_open;
    double interval_s;
    double shown_at_s;

    /* Set by the caller before each shape or range. */
    size_t shape_number;
    size_t shape_count;
    double shape_budget_s;
} progress_display;

progress_display progress_begin(void);

/* For tuning_options, with a progress_display as the context. */
void progress_show(void *context, const tuning_progress *progress);
void progress_notice(void *context, const char *notice);

/* For range_options, likewise. */
void progress_show_range(void *context, const range_progress *progress);

/* Says how a shape ended, on a line that stays. */
void progress_conclude(progress_display *display, const family *family, const tuning_report *report);
void progress_clear(progress_display *display);

#endif
