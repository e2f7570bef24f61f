#include "tuner/nightly/delivery/replica.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/export/export.h"
#include "base/chars.h"
#include "base/files.h"
#include "base/matches.h"
#include "db/store/timestamp.h"

/* A folder is called PREFIX MOMENT-RANDOM. The prefix stands for the state folder, and the moment is `since`. */
typedef struct {
    char text[32];
} name_prefix;

static name_prefix prefix_for(const char *state) {
    name_prefix prefix;
    snprintf(prefix.text, sizeof prefix.text, "tuner-night-%.8s-", digest_of(state, strlen(state)).hex);
    return prefix;
}

static const char *temporary_folder(void) {
    const char *chosen = getenv("TMPDIR");
    return chosen && chosen[0] ? chosen : "/tmp";
}

/* False for a folder that is in use, or is not ours. */
static bool lock_folder(const char *state, const char *folder, replica *result) {
    *result = (replica){.state = state, .lock = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    string_copy(result->folder.text, sizeof result->folder.text, folder);
    snprintf(result->database.text, sizeof result->database.text, "%s/tuner.db", folder);
    result->since = strtoll(basename(folder) + strlen(prefix_for(state).text), NULL, 10);

    struct stat status;
    bool taken =
        fstat(result->lock, &status) == 0 && status.st_uid == geteuid() && flock(result->lock, LOCK_EX | LOCK_NB) == 0;
    if (!taken && result->lock >= 0) {
        close(result->lock);
        result->lock = -1;
    }
    return taken;
}

/* The random end of the folder's name, which marks the replica's files in the outbox. */
static const char *suffix_of(const replica *replica) {
    return strrchr(replica->folder.text, '-');
}

/* Flushes that a kill cut short. The database still has what they held. */
static void remove_drafts(const replica *abandoned) {
    char pattern[32];
    snprintf(pattern, sizeof pattern, "*%s.jsonl.*.tmp", suffix_of(abandoned));

    glob_t drafts;
    error harmless;
    folder_match(state_outbox(abandoned->state).text, pattern, &drafts, &harmless);
    for (size_t i = 0; i < drafts.gl_pathc; i++) {
        unlink(drafts.gl_pathv[i]);
    }
    globfree(&drafts);
}

/* A folder without a database may be one that another run has made and is about to lock. */
static bool recover_abandoned(const char *state, error *err) {
    char pattern[sizeof(name_prefix) + 16];
    snprintf(pattern, sizeof pattern, "%s*/tuner.db", prefix_for(state).text);

    glob_t found;
    bool ok = folder_match(temporary_folder(), pattern, &found, err);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        replica abandoned;
        *strrchr(found.gl_pathv[i], '/') = '\0';
        if (lock_folder(state, found.gl_pathv[i], &abandoned)) {
            error kept_for_later;
            remove_drafts(&abandoned);
            replica_flush(&abandoned, &kept_for_later);
            replica_close(&abandoned);
        }
    }
    globfree(&found);
    return ok;
}

bool replica_open(const char *state, replica *result, error *err) {
    *result = (replica){.lock = -1};
    TRY(folder_create(state_outbox(state).text, err));
    TRY(recover_abandoned(state, err));

    state_path folder;
    snprintf(folder.text, sizeof folder.text, "%s/%s%" PRId64 "-XXXXXX", temporary_folder(), prefix_for(state).text,
             timestamp_now());
    if (!mkdtemp(folder.text) || !lock_folder(state, folder.text, result)) {
        return error_set_errno(err, "cannot make a folder in %s", temporary_folder());
    }

    store *store = store_open(result->database.text, STORE_WRITE, err);
    store_close(store);
    return store || error_prefix(err, "$TMPDIR must name a folder on this host's own disk");
}

/* Rows are dated under the writer's lock, so none that is older than this moment can still appear. */
static bool now_under_lock(store *store, int64_t *moment, error *err) {
    bool ok = store_begin(store, STORE_WRITE, err);
    *moment = timestamp_now();
    return ok && store_end(store, true, err);
}

static bool write_export(store *store, int64_t since, const char *path, error *err) {
    export_request request = {.format = "jsonl", .trials = true, .since = since};
    FILE *content = file_open_temporary(err);
    bool ok = content && export_write(store, &request, content, err) &&
              (fflush(content) == 0 || error_set_errno(err, "cannot write %s", path)) &&
              file_replace_with(path, content, err);
    if (content) {
        fclose(content);
    }
    return ok;
}

/* A file never changes, and whoever delivers it removes it. So one that is gone was taken by the server. */
bool replica_flush(replica *replica, error *err) {
    if (replica->flushed_at != 0 && access(replica->last_file.text, F_OK) != 0) {
        replica->since = replica->flushed_at;
    }

    int64_t now = 0;
    text path = {0};
    store *store = store_open(replica->database.text, STORE_WRITE, err);
    bool ok = store && now_under_lock(store, &now, err);
    text_printf(&path, "%s/%" PRId64 "%s.jsonl", state_outbox(replica->state).text, now, suffix_of(replica));
    ok = ok && text_check(&path, err) && write_export(store, replica->since, path.data, err);
    store_close(store);

    if (ok) {
        unlink(replica->last_file.text);
        string_copy(replica->last_file.text, sizeof replica->last_file.text, path.data);
        replica->flushed_at = now;
    }
    replica->flush_failed = !ok;
    text_free(&path);
    return ok;
}

void replica_close(replica *replica) {
    static const char *const files[] = {"tuner.db", "tuner.db-wal", "tuner.db-shm"};
    if (replica->lock < 0) {
        return;
    }
    if (!replica->flush_failed) {
        for (size_t i = 0; i < COUNT_OF(files); i++) {
            unlinkat(replica->lock, files[i], 0);
        }
        rmdir(replica->folder.text);
    }
    close(replica->lock);
    replica->lock = -1;
}
