#include "api/c/family_cache.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "db/import/import.h"
#include "db/store/families.h"

#define DATABASE_OPENING "SQLite format 3"

typedef family_index *family_index_reader(store *store, const char *name_or_path, const gpu_list *gpus, error *err);

typedef struct {
    const char *name_or_path;
    family_index_reader *read;
    family_index *index;
} entry;

struct family_cache {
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
static bool take_store(family_cache *families, store *store, error *err) {
    if (!store_exists(store)) {
        families->in_memory = store;
        return true;
    }
    families->database = realpath(store_path(store), NULL);
    bool ok = families->database || error_set_errno(err, "cannot read %s", store_path(store));
    store_close(store);
    return ok;
}

family_cache *family_cache_open(const char *path, error *err) {
    family_cache *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (family_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    store *store = open_store(path, err);
    if (!store || !take_store(result, store, err)) {
        family_cache_close(result);
        return NULL;
    }
    return result;
}

void family_cache_close(family_cache *families) {
    if (!families) {
        return;
    }
    for (size_t i = 0; i < families->entries.count; i++) {
        family_index_free(families->entries.items[i].index);
    }
    free(families->entries.items);
    arena_free(&families->names);
    store_close(families->in_memory);
    free(families->database);
    free(families);
}

static family_index *read_stored(store *store, const char *name_or_path, const gpu_list *gpus, error *err) {
    if (string_is_identifier(name_or_path)) {
        return family_index_load(store, name_or_path, gpus, err);
    }

    family *given = catalog_open(name_or_path, err);
    family_index *stored = given ? family_index_load(store, given->name, gpus, err) : NULL;
    if (given && !stored && err->code == ERROR_NOT_FOUND) {
        return family_index_build(store, given, gpus, err);
    }
    family_free(given);
    return stored;
}

static family_index *read_installed(store *store, const char *name_or_path, const gpu_list *gpus, error *err) {
    family *installed = families_open_sources(store, name_or_path, err);
    return installed ? family_index_build(store, installed, gpus, err) : NULL;
}

static const family_index *find_or_read(family_cache *families, const char *name_or_path, family_index_reader *read,
                                        error *err) {
    for (size_t i = 0; i < families->entries.count; i++) {
        const entry *known = &families->entries.items[i];
        if (known->read == read && string_equal(known->name_or_path, name_or_path)) {
            return known->index;
        }
    }

    gpu_list gpus = {0};
    entry added = {.read = read};
    store *store = families->database ? open_store(families->database, err) : families->in_memory;
    bool ok = store && gpus_load(store, &gpus, err) && (added.index = read(store, name_or_path, &gpus, err)) &&
              (added.name_or_path = arena_string(&families->names, name_or_path, err)) &&
              array_push(&families->entries, added, err);
    free(gpus.items);
    if (families->database) {
        store_close(store);
    }
    if (!ok) {
        family_index_free(added.index);
    }
    return ok ? added.index : NULL;
}

static const family_index *take(family_cache *families, const char *name_or_path, family_index_reader *read,
                                error *err) {
    pthread_mutex_lock(&families->lock);
    const family_index *found = find_or_read(families, name_or_path, read, err);
    pthread_mutex_unlock(&families->lock);
    return found;
}

const family_index *family_cache_for_lookup(family_cache *families, const char *name_or_path, error *err) {
    return take(families, name_or_path, read_stored, err);
}

const family_index *family_cache_for_run(family_cache *families, const char *name_or_path, error *err) {
    return take(families, name_or_path, read_installed, err);
}
