#include "tuner/nightly/state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/matches.h"
#include "db/store/location.h"

enum {
    ROOM_FOR_NAMES = 512
};

static state_path PRINTF_LIKE(1) path_of(const char *format, ...) {
    state_path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

static bool append_usual_folder(const char *server_url, const char *database, text *path, error *err) {
    if (!server_url) {
        bool ok = location_resolve(database, path, err);
        text_append(path, "-nightly");
        return ok;
    }

    size_t length = strlen(server_url);
    while (length > 0 && server_url[length - 1] == '/') {
        length--;
    }
    bool ok = folder_for_data(path, err);
    text_printf(path, "/nightly/%.8s", digest_of(server_url, length).hex);
    return ok;
}

bool state_locate(const char *chosen, const char *server_url, const char *database, state_path *result, error *err) {
    if (chosen && !chosen[0]) {
        return error_set(err, ERROR_USAGE, "--state needs a folder's name");
    }

    text path = {0};
    text_append(&path, chosen ? chosen : "");
    bool ok = (chosen || append_usual_folder(server_url, database, &path, err)) && text_check(&path, err);

    char here[PATH_MAX] = "";
    if (ok && path.data[0] != '/' && !getcwd(here, sizeof here)) {
        ok = error_set_errno(err, "cannot find this folder");
    }
    *result = path_of("%s%s%s", here, here[0] ? "/" : "", text_string(&path));
    text_free(&path);
    return ok && (strlen(result->text) < PATH_MAX - ROOM_FOR_NAMES ||
                  error_set(err, ERROR_LIMIT, "the path of the state folder is too long; name another with --state"));
}

state_path state_checkpoint(const char *state, const char *task_name) {
    char host[HOST_NAME_MAX + 1] = "host";
    gethostname(host, sizeof host - 1);
    return task_name ? state_task_file(state, task_name, "checkpoint") : path_of("%s/%s.checkpoint", state, host);
}

state_path state_task_file(const char *state, const char *name, const char *ending) {
    return path_of("%s/tasks/%s.%s", state, name, ending);
}

state_path state_snapshot(const char *state, const char *gpu_name) {
    return path_of("%s/server-%.8s.jsonl", state, digest_of(gpu_name, strlen(gpu_name)).hex);
}

state_path state_outbox(const char *state) {
    return path_of("%s/outbox", state);
}

state_path state_logs(const char *state) {
    return path_of("%s/logs", state);
}

int state_lock(const char *state, const char *path, error *err) {
    if (!location_create_folder(path, err)) {
        return -1;
    }
    state_path name = path_of("%s.lock", path);
    int lock = open(name.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0) {
        error_set_errno(err, "cannot open %s", name.text);
        return -1;
    }

    /* Some cluster file systems have no locks, and that is no reason not to run. */
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        error_set(err, ERROR_UNAVAILABLE, "another nightly run is going on in %s", state);
        close(lock);
        return -1;
    }
    return lock;
}

static bool prune_matches(const char *folder, const char *pattern, int64_t before, int64_t *count, error *err) {
    glob_t logs;
    bool ok = folder_match(folder, pattern, &logs, err);
    for (size_t i = 0; ok && i < logs.gl_pathc; i++) {
        struct stat status;
        if (stat(logs.gl_pathv[i], &status) == 0 && status.st_mtime < before / 1000000) {
            ok = unlink(logs.gl_pathv[i]) == 0 || error_set_errno(err, "cannot remove %s", logs.gl_pathv[i]);
            *count += ok;
        }
    }
    globfree(&logs);
    return ok;
}

bool state_prune_logs(const char *state, int64_t before, int64_t *count, error *err) {
    return prune_matches(state, "logs/tuner-*.log", before, count, err);
}

bool state_prune_usual_logs(int64_t before, int64_t *count, error *err) {
    text data = {0};
    error no_home;
    bool ok =
        !folder_for_data(&data, &no_home) || prune_matches(data.data, "nightly/*/logs/tuner-*.log", before, count, err);
    text_free(&data);
    return ok;
}
