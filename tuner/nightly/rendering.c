#include "tuner/nightly/rendering.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "base/table.h"
#include "kernels/model/assignments.h"
#include "tuner/nightly/work_item.h"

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

typedef struct {
    bool markdown;
    text *out;
} page;

report_format report_format_of_path(const char *path) {
    const char *ending = strrchr(path, '.') ? strrchr(path, '.') : "";
    if (strcasecmp(ending, ".json") == 0) {
        return REPORT_JSON;
    }
    return strcasecmp(ending, ".md") == 0 || strcasecmp(ending, ".markdown") == 0 ? REPORT_MARKDOWN : REPORT_TEXT;
}

static const char *string_of(const json_t *node) {
    return json_is_string(node) ? json_string_value(node) : "";
}

/* On one line, with no control character for a terminal and no markup for Markdown. */
static void append_plain(const char *string, bool markdown, text *out) {
    for (const char *at = string; *at; at++) {
        bool links = *at == ':' ? at[1] == '/' : *at == '.' && at - string >= 3 && strncasecmp(at - 3, "www", 3) == 0;
        text_append(out, markdown && (links || strchr("\\`*_[]<>|&~$#!@", *at)) ? "\\" : "");
        text_append_bytes(out, (unsigned char)*at < ' ' || *at == 0x7F ? " " : at, 1);
    }
}

static void append_time(const json_t *time_us, text *out) {
    if (json_is_number(time_us)) {
        text_printf(out, "%.2f", json_number_value(time_us));
    } else {
        text_append(out, "-");
    }
}

static void append_winner(const json_t *result, text *out) {
    const json_t *winner = json_object_get(result, "config");
    const json_t *previous = json_object_get(result, "previous_config");
    assignments_format(winner, out);
    if (!json_is_object(winner)) {
        text_append(out, "-");
    } else if (json_is_true(json_object_get(result, "pinned"))) {
        text_append(out, " (pinned)");
    } else if (!json_equal(winner, previous)) {
        text_append(out, " (new)");
    }
}

static void append_column(const json_t *result, column column, text *out) {
    const json_t *change = json_object_get(result, "change_percent");
    switch (column) {
    case COLUMN_FAMILY:
        text_append(out, string_of(json_object_get(result, "family")));
        break;
    case COLUMN_SHAPE:
        assignments_format(json_object_get(result, "shape"), out);
        text_append(out, string_equal(string_of(json_object_get(result, "l2")), "warm") ? " (warm)" : "");
        break;
    case COLUMN_GPU:
        text_append(out, string_of(json_object_get(result, "gpu")));
        break;
    case COLUMN_BEFORE:
    case COLUMN_NOW:
        append_time(json_object_get(result, column == COLUMN_NOW ? "time_us" : "previous_time_us"), out);
        break;
    case COLUMN_CHANGE:
        text_printf(out, json_is_number(change) ? "%+.1f%%" : "-", json_number_value(change));
        break;
    case COLUMN_TRIALS:
        text_printf(out, "%lld", json_integer_value(json_object_get(result, "new_trials")));
        break;
    case COLUMN_REASON:
        text_append(out, string_of(json_object_get(result, "reason")));
        break;
    default:
        append_winner(result, out);
    }
}

static void append_cell(const json_t *result, column column, bool markdown, text *out) {
    text raw = {0};
    append_column(result, column, &raw);
    append_plain(text_string(&raw), markdown, out);
    out->failed |= raw.failed;
    text_free(&raw);
}

static void append_heading(const page *page, const char *lower_case) {
    text_printf(page->out, page->markdown ? "\n## %c%s\n\n" : "\n%c%s\n", lower_case[0] - 'a' + 'A', lower_case + 1);
}

static void append_text_table(const json_t *results, text *out) {
    table rows = table_begin(TEXT_HEADINGS);
    for (size_t i = 0; i < json_array_size(results); i++) {
        for (column column = 0; column < COLUMN_COUNT; column++) {
            append_cell(json_array_get(results, i), column, false, table_cell(&rows));
        }
    }
    table_finish(&rows, out);
}

static void append_markdown_table(const json_t *results, text *out) {
    text_append(out, MARKDOWN_HEADINGS);
    for (size_t i = 0; i < json_array_size(results); i++) {
        for (column column = 0; column < COLUMN_COUNT; column++) {
            text_append(out, "| ");
            append_cell(json_array_get(results, i), column, true, out);
            text_append(out, " ");
        }
        text_append(out, "|\n");
    }
}

/* Its note, or for a regression the card to look at. */
static const char *remark_on(const json_t *result, item_status status) {
    return string_of(json_object_get(result, status == ITEM_STATUS_REGRESSED ? "card_uuid" : "note"));
}

/* Neighbours with the same remark share a line. */
static void append_remarks(const page *page, const json_t *results, item_status status) {
    const char *opening = "\n- ";
    for (size_t first = 0, end = 1; first < json_array_size(results); first = end++) {
        const json_t *result = json_array_get(results, first);
        const char *remark = remark_on(result, status);
        if (!remark[0]) {
            continue;
        }
        while (string_equal(remark, remark_on(json_array_get(results, end), status))) {
            end++;
        }

        text_append(page->out, opening);
        append_cell(result, COLUMN_FAMILY, page->markdown, page->out);
        text_append(page->out, " at ");
        append_cell(result, COLUMN_SHAPE, page->markdown, page->out);
        if (end - first > 1) {
            text_printf(page->out, " and the next %zu", end - first - 1);
        }
        text_append(page->out, status == ITEM_STATUS_REGRESSED ? ": on the card " : ": ");
        append_plain(remark, page->markdown, page->out);
        text_append(page->out, "\n");
        opening = "- ";
    }
}

static void append_section(const page *page, const json_t *all, item_status status) {
    json_t *results = json_array();
    page->out->failed |= !results;
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *result = json_array_get(all, i);
        if (string_equal(string_of(json_object_get(result, "verdict")), item_status_names[status])) {
            page->out->failed |= json_array_append(results, result) != 0;
        }
    }

    if (json_array_size(results) > 0) {
        append_heading(page, item_status_names[status]);
        (page->markdown ? append_markdown_table : append_text_table)(results, page->out);
        append_remarks(page, results, status);
    }
    json_decref(results);
}

static void append_opening(const page *page, const json_t *report) {
    char started[sizeof "2026-01-31T23:59"];
    string_copy(started, sizeof started, string_of(json_object_get(report, "started_at")));
    if (strchr(started, 'T')) {
        *strchr(started, 'T') = ' ';
    }
    text_append(page->out, page->markdown ? "# The night of " : "The night of ");
    append_plain(started, page->markdown, page->out);
    text_printf(page->out, " UTC: %s\n\n", json_is_true(json_object_get(report, "alarm")) ? "ALARM" : "no alarm");

    for (size_t i = 0; i < ITEM_STATUS_COUNT; i++) {
        const json_t *count = json_object_get(json_object_get(report, "counts"), item_status_names[i]);
        text_printf(page->out, "%lld %s, ", json_integer_value(count), item_status_names[i]);
    }
    text_printf(page->out, "in %.0f s of %.0f s.\n", json_number_value(json_object_get(report, "elapsed_s")),
                json_number_value(json_object_get(report, "budget_s")));
}

static void append_troubles(const page *page, const json_t *troubles) {
    if (json_array_size(troubles) > 0) {
        append_heading(page, "troubles");
    }
    for (size_t i = 0; i < json_array_size(troubles); i++) {
        text_append(page->out, "- ");
        append_plain(string_of(json_array_get(troubles, i)), page->markdown, page->out);
        text_append(page->out, "\n");
    }
}

void report_render(const json_t *report, report_format format, text *out) {
    if (format == REPORT_JSON) {
        char *dumped = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        text_printf(out, "%s\n", dumped ? dumped : "");
        out->failed |= !dumped;
        free(dumped);
        return;
    }

    page page = {format == REPORT_MARKDOWN, out};
    append_opening(&page, report);
    append_troubles(&page, json_object_get(report, "troubles"));
    for (item_status status = 0; status < ITEM_STATUS_COUNT; status++) {
        append_section(&page, json_object_get(report, "results"), status);
    }
}
