/* CSV as in RFC 4180, with a column for each dimension and parameter of the families in it. */
#include <string.h>

#include "api/export/data/flat_results.h"
#include "base/chars.h"
#include "base/json_text.h"
#include "base/map.h"

/* The members that are objects give a column for each of their keys. */
static const char *const members[] = {"family",   "gpu",     "sm_count",    "shape",     "config",
                                      "l2",       "outcome", "time_us",     "spread_us", "samples",
                                      "verified", "at",      "interconnect"};

typedef struct {
    FILE *out;
    map keys[COUNT_OF(members)]; /* For each member that is an object, the set of its keys. */
    bool has_links;              /* The last column is there only for results of several ranks. */
} writer;

static bool is_object(size_t member) {
    return string_equal(members[member], "shape") || string_equal(members[member], "config");
}

/* A spreadsheet would take text that starts like a formula for one, so that gets an apostrophe. */
static void append_string(const char *string, text *out) {
    bool needs_quotes = strpbrk(string, ",;\"\r\n") != NULL;
    text_append(out, needs_quotes ? "\"" : "");
    text_append(out, string[0] && strchr("=+-@\t\r", string[0]) ? "'" : "");
    for (const char *at = string; *at; at++) {
        text_append_bytes(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    }
    text_append(out, needs_quotes ? "\"" : "");
}

/* With no row, it is the heading. */
static void append_cell(const json_t *row, const char *member, const char *key, text *out) {
    const json_t *node = key ? json_object_get(json_object_get(row, member), key) : json_object_get(row, member);
    text_append(out, string_equal(member, members[0]) ? "" : ",");
    if (!row) {
        text_printf(out, "%s%s%s", member, key ? "." : "", key ? key : "");
    } else if (json_is_string(node)) {
        append_string(json_string_value(node), out);
    } else if (node && !json_is_null(node) &&
               !(strstr(member, "_us") && json_number_value(json_object_get(row, "time_us")) == 0)) {
        text_append_json(out, node);
    }
}

static bool put_line(json_t *row, void *context, error *err) {
    const writer *writer = context;
    text line = {0};
    for (size_t i = 0; i < COUNT_OF(members) - !writer->has_links; i++) {
        if (!is_object(i)) {
            append_cell(row, members[i], NULL, &line);
        }
        for (map_entry *key = writer->keys[i].entries; key; key = map_next(key)) {
            append_cell(row, members[i], map_key(key), &line);
        }
    }

    text_append(&line, "\r\n");
    bool ok = export_put(&line, writer->out, err);
    text_free(&line);
    return ok;
}

static bool gather_keys(json_t *row, void *context, error *err) {
    writer *writer = context;
    writer->has_links |= json_is_string(json_object_get(row, "interconnect"));
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const char *key = NULL;
        json_t *unused = NULL;
        json_object_foreach(json_object_get(row, members[i]), key, unused) {
            TRY(map_put(&writer->keys[i], key, strlen(key), NULL, err));
        }
    }
    return true;
}

bool export_write_csv(const export_selection *selection, FILE *out, error *err) {
    writer writer = {.out = out};
    bool ok = flat_results_visit(selection, gather_keys, &writer, err) && put_line(NULL, &writer, err) &&
              flat_results_visit(selection, put_line, &writer, err);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        map_free(&writer.keys[i]);
    }
    return ok;
}
