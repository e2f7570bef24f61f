#include "tuner/nightly/delivery/uploader.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/matches.h"
#include "tuner/nightly/state.h"

enum {
    SHORTEST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 30000,
    LONGEST_LAST_PAUSE_MS = 2000
};

/* However little patience there is, a server that is up gets time to answer. */
static const double first_answer_s = 10;

/* Several uploaders may share an outbox, so a file may be gone, or be delivered twice. */
static bool deliver_file(const remote *server, const char *path, error *err) {
    FILE *in = fopen(path, "re");
    if (!in) {
        return access(path, F_OK) != 0 || error_set_errno(err, "cannot read %s", path);
    }
    import_summary ignored = {0};
    bool ok = client_upload(server, in, &ignored, err);
    fclose(in);
    if (ok) {
        unlink(path);
    }
    return ok || (err->code != ERROR_UNAVAILABLE && error_prefix(err, "%s", path));
}

error outbox_deliver(const remote *server, const char *state) {
    error failure = {0};
    glob_t waiting;
    folder_match(state_outbox(state).text, "*.jsonl", &waiting, &failure);
    for (size_t i = 0; i < waiting.gl_pathc && failure.code != ERROR_UNAVAILABLE; i++) {
        error err;
        if (!deliver_file(server, waiting.gl_pathv[i], &err)) {
            failure = err;
        }
    }
    globfree(&waiting);
    return failure;
}

static void log_change(const uploader *uploader, const error *failure) {
    text notice = {0};
    if (failure->code == ERROR_NONE) {
        text_append(&notice, "the server takes results again");
    } else {
        text_printf(&notice, "keeping results on disk: %s", failure->message);
    }
    uploader->on_notice(uploader->context, text_string(&notice));
    text_free(&notice);
}

/* Any message means that the run is over. From then on, it answers after each round with how that went. */
static void serve(int channel, void *context) {
    const uploader *uploader = context;
    bool finishing = false;
    bool failing = false;
    for (int pause_ms = 0;;) {
        char message = 0;
        if (channel_is_ready(channel, pause_ms)) {
            finishing = channel_receive(channel, &message, sizeof message) > 0;
        }

        error failure = outbox_deliver(uploader->server, uploader->state);
        if (failing != (failure.code != ERROR_NONE)) {
            failing = !failing;
            log_change(uploader, &failure);
        }
        if (finishing) {
            channel_send(channel, &failure, sizeof failure);
        }
        int longest_ms = finishing ? LONGEST_LAST_PAUSE_MS : LONGEST_PAUSE_MS;
        pause_ms = failing ? MIN(MAX(2 * pause_ms, SHORTEST_PAUSE_MS), longest_ms) : SHORTEST_PAUSE_MS;
    }
}

bool uploader_start(uploader *uploader, error *err) {
    return uploader->worker.pid != 0 || worker_start(&uploader->worker, serve, uploader, err);
}

bool uploader_finish(uploader *uploader, double patience_s, const volatile sig_atomic_t *stop, error *err) {
    TRY(uploader_start(uploader, err));
    int channel = uploader->worker.channel;
    channel_send(channel, "", 1);
    error_set(err, ERROR_UNAVAILABLE, "%s does not answer", url_shown(uploader->server->url).text);

    bool answered = false;
    for (double started_s = clock_now_s(); err->code == ERROR_UNAVAILABLE;) {
        double limit_s = MAX(*stop ? 0 : patience_s, answered ? 0 : first_answer_s);
        if (clock_now_s() - started_s >= limit_s) {
            break;
        }
        if (channel_is_ready(channel, WORKER_POLL_MS)) {
            answered = true;
            if (channel_receive(channel, err, sizeof *err) != sizeof *err) {
                error_set(err, ERROR_SYSTEM, "the process that sends them ended with %s",
                          worker_stop(&uploader->worker).text);
            }
        }
    }
    worker_stop(&uploader->worker);
    return err->code == ERROR_NONE;
}
