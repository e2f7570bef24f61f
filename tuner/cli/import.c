#include <inttypes.h>
#include <stdlib.h>

#include "base/chars.h"
#include "base/files.h"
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

static bool open_input(const char *path, input *result, error *err) {
    bool piped = string_equal(path, "-");
    result->name = piped ? "standard input" : path;
    FILE *in = piped ? stdin : fopen(path, "re");
    if (!in) {
        return error_set_errno(err, "cannot read %s", result->name);
    }

    result->file = make_seekable(in, result->name, err);
    if (!result->file || !import_recognise(result->file, result->name, err)) {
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
    return true;
}

static bool run(const arguments *arguments, error *err) {
    token token;
    remote remote;
    if (!remote_replaces_database(arguments, err) || !remote_from_arguments(arguments, &token, &remote, err)) {
        return false;
    }
    size_t count = argument_count(arguments, NULL);
    input *inputs = calloc(count, sizeof *inputs);
    if (!inputs) {
        return error_out_of_memory(err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = open_input(argument_at(arguments, NULL, i), &inputs[i], err);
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
    .summary = "Add exported results to the database: all of them or none",
    .options = (const option[]){OPTION_DB, OPTIONS_REMOTE("upload to this server instead"), OPTION_JSON, {0}},
    .run = run,
};
