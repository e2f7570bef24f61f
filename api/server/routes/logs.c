#include "api/server/routes/logs.h"

#include "base/chars.h"
#include "base/files.h"
#include "base/json_lines.h"
#include "base/json_text.h"

#define WITHHELD "Reading this needs the server's token."

/* What a wrong output looked like, and the tuner's own "[2/5] ...", quote no source. */
static bool may_quote_source(const json_t *object, const char *name, const json_t *member) {
    static const char *const names[] = {"detail", "log", "progress", "note", "troubles"};
    const char *outcome = json_string_value(json_object_get(object, "outcome"));
    const char *string = json_string_value(member);
    int position = 0;
    if (string && string_equal(name, "progress")) {
        sscanf(string, "[%*[0-9]/%*[0-9]] %n", &position);
    }
    if (string_equal(name, "message")) { /* That of a remark repeats its detail. */
        return json_object_get(object, "detail") != NULL;
    }
    return string_index(name, names, COUNT_OF(names)) >= 0 && position == 0 &&
           !(outcome && string_equal(outcome, outcome_names[OUTCOME_WRONG]));
}

/* The members of these have names of the user's choosing. */
static bool is_family_data(const char *name) {
    static const char *const names[] = {"shape", "shapes", "config", "previous_config", "manifest"};
    return string_index(name, names, COUNT_OF(names)) >= 0;
}

/* False without memory. */
static bool withhold(json_t *node, bool is_log) {
    if (json_is_string(node)) {
        return !is_log || json_string_length(node) == 0 || json_string_set(node, WITHHELD) == 0;
    }

    size_t index = 0;
    const char *name = NULL;
    json_t *member = NULL;
    json_array_foreach(node, index, member) {
        TRY(withhold(member, is_log));
    }
    json_object_foreach(node, name, member) {
        TRY(is_family_data(name) || withhold(member, is_log || may_quote_source(node, name, member)));
    }
    return true;
}

json_t *logs_withhold(const call *call, json_t *node, error *err) {
    if (!node || call->has_token || withhold(node, false)) {
        return node;
    }
    json_decref(node);
    error_out_of_memory(err);
    return NULL;
}

static bool copy_records(call *call, json_lines *lines, error *err) {
    json_t *record = NULL;
    while (json_lines_next(lines, &record, err)) {
        if (!record) {
            return true;
        }
        TRY(logs_withhold(call, record, err));
        text_take_json(&call->reply.body, record);
        text_append(&call->reply.body, "\n");
        TRY(reply_spill(&call->reply, err));
    }
    return false;
}

bool logs_withhold_from_export(call *call, error *err) {
    if (call->has_token) {
        return true;
    }
    json_lines lines = {.in = call->reply.file, .is_unlimited = true};
    call->reply.file = NULL;

    bool ok = fseek(lines.in, 0, SEEK_SET) == 0 ? copy_records(call, &lines, err)
                                                : error_set_errno(err, "cannot write the export");
    fclose(lines.in);
    json_lines_free(&lines);
    return ok;
}
