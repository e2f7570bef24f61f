#include "tuner/library/shelf.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "db/exchange/import.h"
#include "db/store/families.h"

#define DATABASE_OPENING "SQLite format 3"

typedef standings *standings_reader(store *store, const char *name_or_path, const gpu_list *gpus, error *err);

typedef struct {
    const char *name_or_path;
    standings_reader *read;
    standings *standings;
} entry;

struct shelf {
    pthread_mutex_t lock;
    char *database; /* Its absolute path; or NULL, and the results are in memory. */
    store *in_memory;
    arena names;
    ARRAY(entry) entries;
};

static bool is_database(FILE *in) {
    char opening[sizeof DATABASE_OPENING] = "";
    return fread(opening, sizeof opening, 1, in) == 1 && memcmp(opening, DATABASE_OPENING, sizeof opening) == 0;
}

static store *import_into_memory(FILE *in, const char *path, error *err) {
    rewind(in);
    store *result = store_open(NULL, STORE_MEMORY, err);
    if (result && !import_read(result, in, path, &(import_summary){0}, err)) {
        store_close(result);
        return NULL;
    }
    return result;
}

/* Closing a file drops the locks that SQLite holds on it for this process, so SQLite gets the first look. */
static store *open_store(const char *path, error *err) {
    struct stat status;
    if (path && stat(path, &status) != 0) {
        bool missing = errno == ENOENT;
        error_set_errno(err, "cannot read %s", path);
        err->code = missing ? ERROR_NOT_FOUND : err->code;
        return NULL;
    }

    store *result = store_open(path, STORE_READ, err);
    FILE *in = !result && path && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (in) {
        result = is_database(in) ? NULL : import_into_memory(in, path, err);
        fclose(in);
    }
    return result;
}

/* A database is open only while it is read: the application may fork, and a connection must not cross that. */
static bool take_store(shelf *shelf, store *store, error *err) {
    if (!store_exists(store)) {
        shelf->in_memory = store;
        return true;
    }
    shelf->database = realpath(store_path(store), NULL);
    bool ok = shelf->database || error_set_errno(err, "cannot read %s", store_path(store));
    store_close(store);
    return ok;
}

shelf *shelf_open(const char *path, error *err) {
    shelf *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (shelf){.lock = PTHREAD_MUTEX_INITIALIZER};
    store *store = open_store(path, err);
    if (!store || !take_store(result, store, err)) {
        shelf_close(result);
        return NULL;
    }
    return result;
}

void shelf_close(shelf *shelf) {
    if (!shelf) {
        return;
    }
    for (size_t i = 0; i < shelf->entries.count; i++) {
        standings_free(shelf->entries.items[i].standings);
    }
    free(shelf->entries.items);
    arena_free(&shelf->names);
    store_close(shelf->in_memory);
    free(shelf->database);
    free(shelf);
}

static standings *read_stored(store *store, const char *name_or_path, const gpu_list *gpus, error *err) {
    if (string_is_identifier(name_or_path)) {
        return standings_load(store, name_or_path, gpus, err);
    }

    family *given = catalog_open(name_or_path, err);
    standings *stored = given ? standings_load(store, given->name, gpus, err) : NULL;
    if (given && !stored && err->code == ERROR_NOT_FOUND) {
        return standings_build(store, given, gpus, err);
    }
    family_free(given);
    return stored;
}

static standings *read_installed(store *store, const char *name_or_path, const gpu_list *gpus, error *err) {
    family *installed = families_open_sources(store, name_or_path, err);
    return installed ? standings_build(store, installed, gpus, err) : NULL;
}

static const standings *find_or_read(shelf *shelf, const char *name_or_path, standings_reader *read, error *err) {
    for (size_t i = 0; i < shelf->entries.count; i++) {
        const entry *known = &shelf->entries.items[i];
        if (known->read == read && string_equal(known->name_or_path, name_or_path)) {
            return known->standings;
        }
    }

    gpu_list gpus = {0};
    entry added = {.read = read};
    store *store = shelf->database ? open_store(shelf->database, err) : shelf->in_memory;
    bool ok = store && gpus_load(store, &gpus, err) && (added.standings = read(store, name_or_path, &gpus, err)) &&
              (added.name_or_path = arena_string(&shelf->names, name_or_path, err)) &&
              array_push(&shelf->entries, added, err);
    free(gpus.items);
    if (shelf->database) {
        store_close(store);
    }
    if (!ok) {
        standings_free(added.standings);
    }
    return ok ? added.standings : NULL;
}

static const standings *take(shelf *shelf, const char *name_or_path, standings_reader *read, error *err) {
    pthread_mutex_lock(&shelf->lock);
    const standings *found = find_or_read(shelf, name_or_path, read, err);
    pthread_mutex_unlock(&shelf->lock);
    return found;
}

const standings *shelf_to_look_up(shelf *shelf, const char *name_or_path, error *err) {
    return take(shelf, name_or_path, read_stored, err);
}

const standings *shelf_to_run(shelf *shelf, const char *name_or_path, error *err) {
    return take(shelf, name_or_path, read_installed, err);
}
