#include "tuner/nightly/rendering.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "base/files.h"
#include "base/table.h"
#include "db/store/timestamp.h"
#include "kernels/model/assignments.h"

typedef enum {
    COLUMN_FAMILY,
    COLUMN_SHAPE,
    COLUMN_GPU,
    COLUMN_BEFORE,
    COLUMN_NOW,
    COLUMN_CHANGE,
    COLUMN_TRIALS,
    COLUMN_REASON,
    COLUMN_WINNER,
    COLUMN_COUNT,
} column;

#define TEXT_HEADINGS "<family|<shape|<GPU|>before us|>now us|>change|>new trials|<was|<winner"
#define MARKDOWN_HEADINGS                                                                                              \
    "| Family | Shape | GPU | Before (us) | Now (us) | Change | New trials | Was | Winner |\n"                         \
    "|---|---|---|--:|--:|--:|--:|---|---|\n"

report_format report_format_of_path(const char *path) {
    const char *ending = strrchr(path, '.') ? strrchr(path, '.') : "";
    if (strcasecmp(ending, ".json") == 0) {
        return REPORT_JSON;
    }
    return strcasecmp(ending, ".md") == 0 || strcasecmp(ending, ".markdown") == 0 ? REPORT_MARKDOWN : REPORT_TEXT;
}

/* On one line, with no control character for a terminal and no markup for Markdown. */
static void append_plain(const char *string, bool markdown, text *out) {
    for (const char *at = string; *at; at++) {
        bool links = *at == ':' ? at[1] == '/' : *at == '.' && at - string >= 3 && strncasecmp(at - 3, "www", 3) == 0;
        text_append(out, markdown && (links || strchr("\\`*_[]<>|&~$#!@", *at)) ? "\\" : "");
        text_append_bytes(out, (unsigned char)*at < ' ' || *at == 0x7F ? " " : at, 1);
    }
}

static void append_winner(const report_row *row, text *out) {
    assignments_format(row->config, out);
    if (!row->config) {
        text_append(out, "-");
    } else if (row->pinned) {
        text_append(out, " (pinned)");
    } else if (!json_equal(row->config, row->previous_config)) {
        text_append(out, " (new)");
    }
}

static void append_column(const report_row *row, column column, text *out) {
    double change = report_row_change_percent(row);
    switch (column) {
    case COLUMN_FAMILY:
        text_append(out, row->family);
        break;
    case COLUMN_SHAPE:
        assignments_format(row->shape, out);
        text_append(out, row->l2 == L2_WARM ? " (warm)" : "");
        break;
    case COLUMN_GPU:
        text_append(out, row->gpu);
        break;
    case COLUMN_BEFORE:
        text_printf(out, row->previous_time_us > 0 ? "%.2f" : "-", row->previous_time_us);
        break;
    case COLUMN_NOW:
        text_printf(out, row->time_us > 0 ? "%.2f" : "-", row->time_us);
        break;
    case COLUMN_CHANGE:
        text_printf(out, isfinite(change) ? "%+.1f%%" : "-", change);
        break;
    case COLUMN_TRIALS:
        text_printf(out, "%" PRId64, row->new_trials);
        break;
    case COLUMN_REASON:
        text_append(out, row->reason);
        break;
    default:
        append_winner(row, out);
    }
}

static void append_cell(const report_row *row, column column, bool markdown, text *out) {
    text raw = {0};
    append_column(row, column, &raw);
    append_plain(text_string(&raw), markdown, out);
    out->failed |= raw.failed;
    text_free(&raw);
}

static void append_heading(const char *lower_case, bool markdown, text *out) {
    text_printf(out, markdown ? "\n## %c%s\n\n" : "\n%c%s\n", lower_case[0] - 'a' + 'A', lower_case + 1);
}

/* The rows of one verdict. */
typedef ARRAY(const report_row *) section;

static void append_text_table(const section *rows, text *out) {
    table cells = table_begin(TEXT_HEADINGS);
    for (size_t i = 0; i < rows->count; i++) {
        for (column column = 0; column < COLUMN_COUNT; column++) {
            append_cell(rows->items[i], column, false, table_cell(&cells));
        }
    }
    table_finish(&cells, out);
}

static void append_markdown_table(const section *rows, text *out) {
    text_append(out, MARKDOWN_HEADINGS);
    for (size_t i = 0; i < rows->count; i++) {
        for (column column = 0; column < COLUMN_COUNT; column++) {
            text_append(out, "| ");
            append_cell(rows->items[i], column, true, out);
            text_append(out, " ");
        }
        text_append(out, "|\n");
    }
}

/* Its note, or for a regression the card to look at. */
static const char *remark_on(const report_row *row) {
    return row->verdict == VERDICT_REGRESSED ? row->card_uuid : row->note;
}

/* Neighbours with the same remark share a line. */
static void append_remarks(const section *rows, bool markdown, text *out) {
    const char *opening = "\n- ";
    for (size_t first = 0, end = 1; first < rows->count; first = end++) {
        const report_row *row = rows->items[first];
        if (!remark_on(row)[0]) {
            continue;
        }
        while (end < rows->count && string_equal(remark_on(row), remark_on(rows->items[end]))) {
            end++;
        }

        text_append(out, opening);
        append_cell(row, COLUMN_FAMILY, markdown, out);
        text_append(out, " at ");
        append_cell(row, COLUMN_SHAPE, markdown, out);
        if (end - first > 1) {
            text_printf(out, " and the next %zu", end - first - 1);
        }
        text_append(out, row->verdict == VERDICT_REGRESSED ? ": on the card " : ": ");
        append_plain(remark_on(row), markdown, out);
        text_append(out, "\n");
        opening = "- ";
    }
}

static void append_section(const nightly_report *report, verdict verdict, bool markdown, text *out) {
    section rows = {0};
    for (size_t i = 0; i < report->rows.count; i++) {
        error ignored;
        const report_row *row = &report->rows.items[i];
        out->failed |= row->verdict == verdict && !array_push(&rows, row, &ignored);
    }

    if (rows.count > 0) {
        append_heading(verdict_names[verdict], markdown, out);
        (markdown ? append_markdown_table : append_text_table)(&rows, out);
        append_remarks(&rows, markdown, out);
    }
    free(rows.items);
}

static void append_summary(const nightly_report *report, bool markdown, text *out) {
    error alarm;
    timestamp_text started = timestamp_format(report->started_at);
    text_printf(out, "%sThe night of %.10s %.5s UTC: %s\n\n", markdown ? "# " : "", started.text,
                started.text + strlen("2026-01-31T"), report_check(report, &alarm) ? "no alarm" : "ALARM");
    for (verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        text_printf(out, "%zu %s, ", report_count(report, verdict), verdict_names[verdict]);
    }
    text_printf(out, "in %.0f s of %.0f s.\n", report->elapsed_s, report->budget_s);

    if (report->troubles.count > 0) {
        append_heading("troubles", markdown, out);
    }
    for (size_t i = 0; i < report->troubles.count; i++) {
        text_append(out, "- ");
        append_plain(report->troubles.items[i], markdown, out);
        text_append(out, "\n");
    }
}

static void append_json(const nightly_report *report, text *out) {
    error ignored;
    json_t *object = report_to_json(report, &ignored);
    char *dumped = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    text_printf(out, "%s\n", dumped ? dumped : "");
    out->failed |= !dumped;
    free(dumped);
    json_decref(object);
}

void report_render(const nightly_report *report, report_format format, text *out) {
    out->failed |= report->out_of_memory;
    if (format == REPORT_JSON) {
        append_json(report, out);
        return;
    }

    append_summary(report, format == REPORT_MARKDOWN, out);
    for (verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        append_section(report, verdict, format == REPORT_MARKDOWN, out);
    }
}

bool report_write(const nightly_report *report, const char *path, error *err) {
    text content = {0};
    report_render(report, report_format_of_path(path), &content);
    bool ok = text_check(&content, err) && file_replace(path, content.data, content.length, err);
    text_free(&content);
    return ok;
}
