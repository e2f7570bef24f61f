#include "tuner/workers/compile_worker.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/chars.h"
#include "tuner/workers/worker.h"

enum {
    MAX_REQUEST_BYTES = 1 << 16,
    NICENESS = 5,
    SCRATCH_BYTES_PER_WORKER = 512 << 20
};

/* The kernel's name follows it, then its options, each with its NUL. */
typedef struct {
    const source *source;
    int compute_capability;
    size_t option_count;
    size_t macro_count;
    bool is_launcher;
} request_head;

bool compile_request_pack(const plan_kernel *kernel, int compute_capability, text *message, error *err) {
    request_head head = {kernel->source, compute_capability, kernel->option_count, kernel->macro_count,
                         kernel->is_launcher};
    text_append_bytes(message, &head, sizeof head);
    text_append_bytes(message, kernel->name, strlen(kernel->name) + 1);
    for (size_t i = 0; i < kernel->option_count; i++) {
        text_append_bytes(message, kernel->options[i], strlen(kernel->options[i]) + 1);
    }
    return text_check(message, err) &&
           (message->length <= MAX_REQUEST_BYTES ||
            error_set(err, ERROR_LIMIT, "a kernel's name and options exceed %d bytes", MAX_REQUEST_BYTES));
}

compile_setup compile_setup_create(const compiler *compiler, size_t workers) {
    const char *chosen = getenv("TMPDIR");
    const char *parent = chosen && chosen[0] ? chosen : "/tmp";
    compile_setup setup = {.compiler = compiler};
    snprintf(setup.scratch_folder, sizeof setup.scratch_folder, "%s/tuner-XXXXXX", parent);

    struct statvfs disk;
    if (statvfs(parent, &disk) != 0 || disk.f_bavail * disk.f_frsize < workers * SCRATCH_BYTES_PER_WORKER ||
        !mkdtemp(setup.scratch_folder)) {
        setup.scratch_folder[0] = '\0';
    }
    return setup;
}

static int remove_path(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void compile_setup_remove(const compile_setup *setup) {
    nftw(setup->scratch_folder, remove_path, 1, FTW_DEPTH | FTW_PHYS);
}

static bool handle(const compiler *compiler, const char *message, compile_reply *reply, error *err) {
    request_head head;
    memcpy(&head, message, sizeof head);
    const char **options = calloc(head.option_count + 1, sizeof *options);
    if (!options) {
        return error_out_of_memory(err);
    }

    const char *string = message + sizeof head;
    plan_kernel kernel = {head.source, string, options, head.option_count, head.macro_count, head.is_launcher};
    for (size_t i = 0; i < head.option_count; i++) {
        string += strlen(string) + 1;
        options[i] = string;
    }

    binary compiled = {0};
    bool ok = compiler_get(compiler, &kernel, head.compute_capability, &compiled, err);
    if (ok) {
        reply->compiled = compiled.cubin_size > 0;
        reply->lacked_memory = compiled.lacked_memory;
        string_copy(reply->log, sizeof reply->log, log_first_error(compiled.log));
    }
    binary_free(&compiled);
    free(options);
    return ok;
}

void compile_worker_serve(int channel, void *context) {
    /* The measuring worker must never wait for a processor. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);

    const compile_setup *setup = context;
    precompiled headers = {.folder = setup->scratch_folder};
    compiler own = *setup->compiler;
    own.headers = setup->scratch_folder[0] ? &headers : NULL;

    char message[MAX_REQUEST_BYTES];
    while (channel_receive(channel, message, sizeof message) > 0) {
        compile_reply reply = {0};
        error err;
        if (!handle(&own, message, &reply, &err)) {
            reply.failure = err;
        }
        channel_send(channel, &reply, sizeof reply);
    }
}
