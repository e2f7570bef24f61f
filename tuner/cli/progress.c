#include "tuner/cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/clock.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"

#define CLEAR_LINE "\r\033[K"

static const double terminal_interval_s = 0.1;
static const double log_interval_s = 2;

progress_display progress_begin(void) {
    bool on_terminal = isatty(STDERR_FILENO);
    const char *asked = getenv("TUNER_PROGRESS_INTERVAL");
    double interval_s = on_terminal ? terminal_interval_s : log_interval_s;
    return (progress_display){.on_terminal = on_terminal,
                              .interval_s = asked ? string_to_double(asked, &asked) : interval_s,
                              .shown_at_s = clock_now_s()};
}

void progress_clear(progress_display *display) {
    if (display->line_is_open) {
        fputs(CLEAR_LINE, stderr);
        display->line_is_open = false;
    }
}

static void append_heading(const progress_display *display, const family *family, const shape *shape, text *line) {
    text_printf(line, "[%zu/%zu] %s ", display->shape_number, display->shape_count, family->name);
    shape_format(family, shape, line);
}

/* Until the budget ends, or the trials do at their pace so far. */
static double time_left_s(const progress_display *display, const tuning_progress *progress) {
    double left_s = display->shape_budget_s - progress->elapsed_s;
    if (progress->trial_goal > 0 && progress->new_trials > 0) {
        double trials_left = (double)progress->trial_goal - (double)progress->trials;
        left_s = fmin(left_s, trials_left * progress->elapsed_s / (double)progress->new_trials);
    }
    return fmax(left_s, 0);
}

static int terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static bool is_due(progress_display *display) {
    double now_s = clock_now_s();
    bool due = now_s - display->shown_at_s >= display->interval_s;
    display->shown_at_s = due ? now_s : display->shown_at_s;
    return due;
}

/* Releases both parts. On a terminal the heading is cut, since a line that wraps cannot be rewritten. */
static void show_line(progress_display *display, text *heading, text *tail) {
    if (display->on_terminal) {
        int room = terminal_width() - 1 - (int)tail->length;
        fprintf(stderr, CLEAR_LINE "%.*s%s", room > 0 ? room : 0, text_string(heading), text_string(tail));
        display->line_is_open = true;
    } else {
        fprintf(stderr, "%s%s\n", text_string(heading), text_string(tail));
    }
    text_free(heading);
    text_free(tail);
}

void progress_show_range(void *context, const range_progress *progress) {
    progress_display *display = context;
    if (!is_due(display)) {
        return;
    }
    text tail = {0};
    text_printf(&tail, ": %zu shapes, %zu configs, %s", progress->shapes, progress->configs, progress->stage);
    if (isfinite(progress->left_s)) {
        text_printf(&tail, ", %.0f s left", progress->left_s);
    }

    text heading = {0};
    text_printf(&heading, "[%zu/%zu] %s ", display->shape_number, display->shape_count, progress->family->name);
    shape_range_format(progress->family, progress->range, &heading);
    show_line(display, &heading, &tail);
}

void progress_show(void *context, const tuning_progress *progress) {
    progress_display *display = context;
    if (!is_due(display)) {
        return;
    }
    text tail = {0};
    text_printf(&tail, ": %zu", progress->trials);
    if (progress->trial_goal > 0) {
        text_printf(&tail, " of %llu", (unsigned long long)progress->trial_goal);
    }
    text_append(&tail, " trials");
    if (isfinite(time_left_s(display, progress))) {
        text_printf(&tail, ", %.0f s left", time_left_s(display, progress));
    }
    if (isfinite(progress->best_us)) {
        text_printf(&tail, ", best %.2f us", progress->best_us);
    }

    text heading = {0};
    append_heading(display, progress->problem->family, &progress->problem->shape, &heading);
    show_line(display, &heading, &tail);
}

void progress_notice(void *context, const char *notice) {
    progress_clear(context);
    fprintf(stderr, "note: %s\n", notice);
}

void progress_conclude(progress_display *display, const family *family, const tuning_report *report) {
    text line = {0};
    append_heading(display, family, &report->shape, &line);
    text_printf(&line, ": %zu new trials in %.1f s, ", report->new_trials, report->elapsed_s);
    if (report->has_winner) {
        text_printf(&line, "winner %.2f us", report->winner.timing.time_us);
    } else {
        text_append(&line, report->undecided ? "undecided" : "no winner");
    }

    progress_clear(display);
    fprintf(stderr, "%s\n", text_string(&line));
    text_free(&line);
}
