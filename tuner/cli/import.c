#include <inttypes.h>
#include <stdlib.h>

#include "base/chars.h"
#include "base/files.h"
#include "db/import/foreign/foreign.h"
#include "tuner/cli/remote.h"

typedef struct {
    const char *name;
    FILE *file;
} input;

/* A pipe is copied first: it is read twice, and a slow one must not keep the database locked. */
static FILE *make_seekable(FILE *in, const char *name, error *err) {
    if (fseek(in, 0, SEEK_SET) == 0) {
        return in;
    }
    FILE *copy = file_open_temporary(err);
    if (copy && !(file_copy(in, copy) && fseek(copy, 0, SEEK_SET) == 0)) {
        error_set_errno(err, "cannot read %s", name);
        fclose(copy);
        copy = NULL;
    }
    fclose(in);
    return copy;
}

static bool convert_input(input *input, const import_hints *hints, error *err) {
    FILE *converted = file_open_temporary(err);
    if (!converted) {
        return false;
    }

    text warnings = {0};
    rewind(input->file);
    bool ok = foreign_convert(input->file, input->name, hints, converted, &warnings, err);
    fputs(text_string(&warnings), stderr);
    text_free(&warnings);
    fclose(input->file);
    input->file = converted;
    rewind(converted);
    return ok && import_recognise(converted, input->name, err);
}

static bool read_hints(const arguments *arguments, import_hints *result, error *err) {
    const char *best = argument_value(arguments, "best");
    *result = (import_hints){argument_value(arguments, "family"), argument_value(arguments, "gpu"),
                             argument_value(arguments, "shape"),
                             !best                          ? BEST_BY_NAME
                             : string_equal(best, "lowest") ? BEST_IS_LOWEST
                                                            : BEST_IS_HIGHEST};
    if (result->family && !string_is_identifier(result->family)) {
        return error_set(err, ERROR_USAGE, "--family takes letters, digits and underscores, not \"%s\"",
                         result->family);
    }
    return result->direction != BEST_IS_HIGHEST || string_equal(best, "highest") ||
           error_set(err, ERROR_USAGE, "--best takes lowest or highest, not \"%s\"", best);
}

static bool open_input(const char *path, const import_hints *hints, input *result, error *err) {
    bool piped = string_equal(path, "-");
    result->name = piped ? "standard input" : path;
    FILE *in = piped ? stdin : fopen(path, "re");
    if (!in) {
        return error_set_errno(err, "cannot read %s", result->name);
    }

    result->file = make_seekable(in, result->name, err);
    if (!result->file || !(import_recognise(result->file, result->name, err) || convert_input(result, hints, err))) {
        return false;
    }
    rewind(result->file);
    return true;
}

static bool read_all(store *store, const input *inputs, size_t count, import_summary *summary, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = import_read(store, inputs[i].file, inputs[i].name, summary, err);
    }
    return ok;
}

static bool import_here(const char *path, const input *inputs, size_t count, import_summary *summary, error *err) {
    store *store = store_open(path, STORE_WRITE, err);
    bool ok = store && store_begin(store, STORE_WRITE, err) &&
              store_end(store, read_all(store, inputs, count, summary, err), err);
    store_close(store);
    return ok;
}

/* As one upload, so that it is all or nothing there too. */
static bool import_there(const remote *remote, const input *inputs, size_t count, import_summary *summary, error *err) {
    FILE *joined = file_open_temporary(err);
    if (!joined) {
        return false;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = (file_copy(inputs[i].file, joined) && fputc('\n', joined) != EOF && fflush(joined) == 0) ||
             error_set_errno(err, "cannot copy %s", inputs[i].name);
    }
    ok = ok && client_upload(remote, joined, summary, err);
    fclose(joined);
    return ok;
}

static bool report(const arguments *arguments, const import_summary *summary, error *err) {
    if (argument_given(arguments, "json")) {
        return command_print_json(import_summary_json(summary), err);
    }
    printf("new winners: %" PRId64 "; challengers that lost: %" PRId64 "; new trials: %" PRId64 "\n",
           summary->winners_adopted, summary->winners_rejected, summary->trials);
    text note = {0};
    import_summary_describe(summary, &note);
    fputs(text_string(&note), stdout);
    text_free(&note);
    return true;
}

static bool run(const arguments *arguments, error *err) {
    token token;
    remote remote;
    import_hints hints;
    if (!read_hints(arguments, &hints, err) || !remote_replaces_database(arguments, err) ||
        !remote_from_arguments(arguments, &token, &remote, err)) {
        return false;
    }
    size_t count = argument_count(arguments, NULL);
    input *inputs = calloc(count, sizeof *inputs);
    if (!inputs) {
        return error_out_of_memory(err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = open_input(argument_at(arguments, NULL, i), &hints, &inputs[i], err);
    }
    import_summary summary = {0};
    ok = ok && (remote.url ? import_there(&remote, inputs, count, &summary, err)
                           : import_here(argument_value(arguments, "db"), inputs, count, &summary, err));

    for (size_t i = 0; i < count && inputs[i].file; i++) {
        fclose(inputs[i].file);
    }
    free(inputs);
    return ok && report(arguments, &summary, err);
}

const command import_command = {
    .name = "import",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Add an export, or another tuner's results, to the database: all or none",
    .options =
        (const option[]){
            {.name = "family", .value = "NAME", .help = "for another tuner's results (default: their kernel's name)"},
            {.name = "gpu", .value = "NAME", .help = "the GPU, where a file names none"},
            {.name = "shape", .value = "S", .help = "such as x=4096,y=4096, where a file has no problem size"},
            {.name = "best", .value = "lowest|highest", .help = "which value of an objective other than time wins"},
            OPTION_DB,
            OPTIONS_REMOTE("upload to this server instead"),
            OPTION_JSON,
            {0},
        },
    .run = run,
};
