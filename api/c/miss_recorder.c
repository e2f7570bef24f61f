#include "api/c/miss_recorder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/c/background.h"
#include "base/chars.h"
#include "base/map.h"
#include "db/store/keys.h"
#include "db/store/misses.h"
#include "db/store/sql.h"

enum {
    MAX_PENDING = 1000,
    MISSES_PER_REQUEST = 100 /* The largest of them stay within the server's limit on a body. */
};

static const double retry_s = 30;

/* It has no padding, so equal keys have equal bytes. */
typedef struct {
    char family[FAMILY_MAX_NAME + 1];
    char gpu[sizeof((gpu_model){0}).name];
    int32_t sm_count;
    int32_t l2;
    shape shape;
} miss_key;

typedef struct {
    miss_key key;
    int64_t count;
    text shape_key;
} pending_miss;

struct miss_recorder {
    server_address server; /* Its URL is empty when they go to the database. */
    text database;
    bool creates_database;
    background *background;

    /* background_lock guards these. */
    map pending; /* Of pending_miss, by its key. */
    pid_t owner; /* What a child inherits is its parent's to deliver. */
};

static void pending_miss_free(pending_miss *miss) {
    text_free(&miss->shape_key);
    free(miss);
}

static void free_all(map *misses) {
    for (map_entry *at = misses->entries; at; at = map_next(at)) {
        pending_miss_free(map_value(at));
    }
    map_free(misses);
    *misses = (map){0};
}

static map *lock_pending(miss_recorder *recorder) {
    pid_t self = getpid();
    background_lock();
    if (recorder->owner != self) {
        free_all(&recorder->pending);
        recorder->owner = self;
    }
    return &recorder->pending;
}

/* Takes the miss over, and says whether it was kept. */
static bool add(miss_recorder *recorder, pending_miss *miss) {
    map *pending = lock_pending(recorder);
    pending_miss *known = map_get(pending, &miss->key, sizeof miss->key);
    if (known) {
        known->count += miss->count;
    }
    bool is_added =
        !known && map_count(pending) < MAX_PENDING && map_put(pending, &miss->key, sizeof miss->key, miss, &(error){0});
    background_unlock();

    if (!is_added) {
        pending_miss_free(miss);
    }
    return is_added;
}

static bool send_to_server(const miss_recorder *recorder, pending_miss *const *misses, size_t count,
                           const atomic_bool *is_cancelled, error *err) {
    json_t *items = json_array();
    for (size_t i = 0; i < count; i++) {
        const miss_key *key = &misses[i]->key;
        json_array_append_new(items,
                              json_pack("{ss ss si so ss sI}", "family", key->family, "gpu", key->gpu, "sm_count",
                                        key->sm_count, "shape", json_loads(misses[i]->shape_key.data, 0, NULL), "l2",
                                        l2_state_names[key->l2], "count", (json_int_t)misses[i]->count));
    }
    bool ok = server_report_misses(&recorder->server, items, is_cancelled, err);
    json_decref(items);
    return ok;
}

static bool can_write(const miss_recorder *recorder) {
    return recorder->server.url[0] || recorder->creates_database || access(recorder->database.data, W_OK) == 0;
}

/* It hardly waits for another writer, since a fork waits for it. */
static bool write_to_database(const miss_recorder *recorder, pending_miss *const *misses, size_t count, error *err) {
    miss rows[MISSES_PER_REQUEST];
    for (size_t i = 0; i < count; i++) {
        const miss_key *key = &misses[i]->key;
        rows[i] = (miss){key->family,       key->gpu,        key->sm_count, misses[i]->shape_key.data,
                         (l2_state)key->l2, misses[i]->count};
    }

    background_defer_forks();
    store *store = can_write(recorder) ? store_open(recorder->database.data, STORE_WRITE, err) : NULL;
    bool ok = store && sql_integer(store, SQL_PLAIN("PRAGMA busy_timeout = 500"), &(int64_t){0}, err) &&
              misses_add(store, rows, count, err);
    store_close(store);
    background_allow_forks();
    return ok;
}

/* After a failure, the rest are kept for the next run without being tried. */
static double deliver(void *context, const atomic_bool *is_cancelled) {
    miss_recorder *recorder = context;
    map taken = *lock_pending(recorder);
    recorder->pending = (map){0};
    background_unlock();

    bool ok = true;
    for (map_entry *at = taken.entries; at;) {
        pending_miss *batch[MISSES_PER_REQUEST];
        size_t count = 0;
        for (; at && count < MISSES_PER_REQUEST; at = map_next(at)) {
            batch[count++] = map_value(at);
        }

        error ignored;
        ok = ok && !*is_cancelled &&
             (recorder->server.url[0] ? send_to_server(recorder, batch, count, is_cancelled, &ignored)
                                      : write_to_database(recorder, batch, count, &ignored));
        for (size_t i = 0; i < count; i++) {
            if (ok) {
                pending_miss_free(batch[i]);
            } else {
                add(recorder, batch[i]);
            }
        }
    }
    map_free(&taken);
    return ok ? INFINITY : retry_s;
}

static void release(void *context) {
    miss_recorder *recorder = context;
    free_all(&recorder->pending);
    text_free(&recorder->database);
    free(recorder);
}

/* A server may be silent, whereas a write soon ends, one way or the other, unless the disk is very busy. */
static const background_task sending = {.run = deliver, .free = release, .least_pause_s = 1, .finishing_s = 1};
static const background_task writing = {.run = deliver, .free = release, .least_pause_s = 1, .finishing_s = 5};

/* The application may change its folder. */
static bool append_absolute(const char *path, text *out, error *err) {
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    text_printf(out, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    return text_check(out, err);
}

bool miss_recorder_open(const server_address *server, const char *database, miss_recorder **result, error *err) {
    const char *named = getenv("TUNER_MISSES");
    bool is_named = named && named[0];
    *result = NULL;
    if (is_named ? string_equal(named, "off") : !server && !database) {
        return true;
    }

    miss_recorder *recorder = calloc(1, sizeof *recorder);
    TRY(recorder || error_out_of_memory(err));
    recorder->creates_database = is_named;
    bool is_remote = server && !is_named;
    if (is_remote) {
        recorder->server = *server;
    }
    if (!(is_remote || append_absolute(is_named ? named : database, &recorder->database, err)) ||
        !(recorder->background = background_create(is_remote ? &sending : &writing, recorder, err))) {
        release(recorder);
        return false;
    }
    *result = recorder;
    return true;
}

bool miss_recorder_is_remote(const miss_recorder *recorder) {
    return recorder && recorder->server.url[0];
}

void miss_recorder_note(miss_recorder *recorder, const answer *missed) {
    if (!recorder) {
        return;
    }
    const family *family = missed->ranking->family;
    miss_key key = {.sm_count = missed->gpu.sm_count, .l2 = (int32_t)missed->l2, .shape = missed->shape};
    string_copy(key.family, sizeof key.family, family->name);
    string_copy(key.gpu, sizeof key.gpu, missed->gpu.name);

    map *pending = lock_pending(recorder);
    pending_miss *known = map_get(pending, &key, sizeof key);
    if (known) {
        known->count++;
    }
    bool has_room = map_count(pending) < MAX_PENDING;
    background_unlock();

    pending_miss *added = !known && has_room && can_write(recorder) ? malloc(sizeof *added) : NULL;
    if (!added) {
        return;
    }
    *added = (pending_miss){.key = key, .count = 1};
    key_of_shape(family, &missed->shape, &added->shape_key);
    if (added->shape_key.failed) {
        pending_miss_free(added);
    } else if (add(recorder, added)) {
        background_wake(recorder->background);
    }
}

void miss_recorder_close(miss_recorder *recorder) {
    if (recorder) {
        background_close(recorder->background);
    }
}
