#include "api/c/family_cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "api/c/miss_recorder.h"
#include "api/c/results_file.h"
#include "api/c/server_results.h"
#include "base/array.h"
#include "base/chars.h"
#include "base/map.h"
#include "db/store/families.h"
#include "db/store/location.h"
#include "db/store/revisions.h"
#include "kernels/model/config.h"

enum {
    /* Reading one shape costs the same in any database, and reading all pays off only over many questions. */
    MAX_SHAPES_READ_SINGLY = 64
};

struct family_cache {
    pthread_mutex_t lock;
    char *path; /* NULL for the default database. */
    results_file file;
    server_results *server; /* Or NULL. */
    results_file served;    /* The latest that it has handed over. */
    miss_recorder *misses;
    miss_recorder *local_misses; /* Also, for the families that the database answers because the server lacks them. */
    map by_name[2];              /* Of cached_family: as it was found, and with its sources. */
    ARRAY(cached_family *) all;  /* With those that were reloaded, which plans may still use. */
};

static bool is_url(const char *path) {
    return path && string_starts_with(path + string_word_length(path), "://");
}

/* Misses wait for a default database that does not exist yet, but create none. */
static bool open_recorder(family_cache *families, const server_address *server, error *err) {
    text future = {0};
    bool is_default = !families->path && location_resolve(NULL, &future, &(error){0});
    const char *database = families->file.database ? families->file.database : is_default ? future.data : NULL;
    bool ok = miss_recorder_open(server, database, &families->misses, err);
    text_free(&future);

    bool has_both = miss_recorder_is_remote(families->misses) && families->file.database;
    return ok && (!has_both || miss_recorder_open(NULL, families->file.database, &families->local_misses, err));
}

static bool open_sources(family_cache *families, const char *path, error *err) {
    TRY(!path || (families->path = strdup(path)) || error_out_of_memory(err));
    TRY(is_url(path) || results_file_open(path, &families->file, err));

    const char *url = is_url(path) ? path : path ? NULL : getenv("TUNER_SERVER");
    if (!url || !url[0]) {
        return open_recorder(families, NULL, err);
    }
    server_address address;
    TRY(server_address_read(url, &address, err));
    TRY(families->server = server_results_open(&address, err));
    return open_recorder(families, &address, err);
}

family_cache *family_cache_open(const char *path, error *err) {
    family_cache *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (family_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!open_sources(result, path, err)) {
        family_cache_close(result);
        return NULL;
    }
    return result;
}

bool family_cache_check_server(const family_cache *families, error *err) {
    return !families->server || server_results_check(families->server, err);
}

/*
 * Locks the cache, and takes up the server's newest winners. A family with ranks keeps those that it has until it is
 * reloaded, since its ranks must agree and would not all change at once.
 */
static void lock_and_update(family_cache *families) {
    pthread_mutex_lock(&families->lock);
    export_file *newer = families->server ? server_results_take(families->server) : NULL;
    if (!newer) {
        return;
    }

    results_file_close(&families->served);
    families->served = (results_file){.exported = newer};
    for (size_t i = 0; i < families->all.count; i++) {
        cached_family *cached = families->all.items[i];
        if (!cached->family->ranks.exist) {
            family_index_free(cached->index);
            cached->index = NULL;
        }
    }
}

static const results_file *file_for(const family_cache *families, const char *family_name) {
    const export_file *served = families->served.exported;
    bool is_served = served && (!families->file.database || revisions_find(export_file_store(served), family_name,
                                                                           "current", &(digest){0}, &(error){0}));
    return is_served ? &families->served : &families->file;
}

static void cached_family_free(cached_family *cached) {
    family_index_free(cached->index);
    family_free(cached->family);
    free(cached);
}

void family_cache_close(family_cache *families) {
    if (!families) {
        return;
    }
    miss_recorder_close(families->misses);
    miss_recorder_close(families->local_misses);
    server_results_close(families->server);
    results_file_close(&families->served);
    results_file_close(&families->file);
    for (size_t i = 0; i < families->all.count; i++) {
        cached_family_free(families->all.items[i]);
    }
    for (size_t i = 0; i < COUNT_OF(families->by_name); i++) {
        map_free(&families->by_name[i]);
    }
    free(families->all.items);
    free(families->path);
    free(families);
}

static cached_family *read_family(family_cache *families, const char *name_or_path, bool needs_sources, error *err) {
    cached_family *added = calloc(1, sizeof *added);
    TRY_OR(added || error_out_of_memory(err), return NULL);
    added->cache = families;

    const results_file *file = file_for(families, name_or_path);
    store *store = results_file_begin(file, err);
    added->family = store ? (needs_sources ? families_open_sources : families_open)(store, name_or_path, err) : NULL;
    results_file_end(file, store);

    if (!added->family || !array_push(&families->all, added, err)) {
        cached_family_free(added);
        return NULL;
    }
    return map_put(&families->by_name[needs_sources], name_or_path, strlen(name_or_path), added, err) ? added : NULL;
}

cached_family *family_cache_get(family_cache *families, const char *name_or_path, bool needs_sources, error *err) {
    lock_and_update(families);
    cached_family *found = map_get(&families->by_name[needs_sources], name_or_path, strlen(name_or_path));
    found = found ? found : read_family(families, name_or_path, needs_sources, err);
    pthread_mutex_unlock(&families->lock);
    return found;
}

bool family_cache_reload(family_cache *families, const char *name_or_path, error *err) {
    results_file opened = {0};
    if (!is_url(families->path) && !results_file_open(families->path, &opened, err)) {
        results_file_close(&opened);
        return false;
    }
    if (families->server) {
        server_results_ask(families->server);
    }

    lock_and_update(families);
    results_file_close(&families->file);
    families->file = opened;
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(families->by_name); i++) {
        ok = map_put(&families->by_name[i], name_or_path, strlen(name_or_path), NULL, err);
    }
    pthread_mutex_unlock(&families->lock);
    return ok;
}

/* Of one shape, or with NULL of all. The cache is locked. */
static family_index *read_index(const cached_family *cached, const shape *only, error *err) {
    gpu_list gpus = {0};
    const results_file *file = file_for(cached->cache, cached->family->name);
    store *store = results_file_load(file, cached->family, only, err) ? results_file_begin(file, err) : NULL;
    bool has_gpus = store && gpus_load(store, &gpus, err);
    family_index *index = has_gpus ? family_index_borrowing(store, cached->family, &gpus, only, err) : NULL;
    results_file_end(file, store);
    free(gpus.items);
    return index;
}

static void copy_answer(const answer *found, found_answer *result) {
    result->config = found->ranking->choices[found->choice];
    result->is_winner = found->source != NULL;
    for (size_t i = 0; i < found->ranking->family->buffer_count; i++) {
        result->alignments[i] = (uint16_t)found->alignments[i];
    }
    result->has_tested_alignments = tuner_alignments_are_tested(found->alignments);
    text_truncate(&result->json, 0);
    answer_append_json(found, &result->json);
}

static bool find_exact(const cached_family *cached, const query *query, found_answer *result) {
    error ignored; /* Reading all results will meet it again. */
    answer found;
    family_index *index = read_index(cached, &query->shape, &ignored);
    bool is_exact = index && answer_find(index, query, &found, &ignored) && found.match == TUNER_MATCH_EXACT;
    if (is_exact) {
        copy_answer(&found, result);
    }
    family_index_free(index);
    return is_exact;
}

static bool is_among(const config *wanted, const config *configs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (config_equal(wanted, &configs[i])) {
            return true;
        }
    }
    return false;
}

static bool find_next(const family_index *index, query *narrowed, const config *tried, size_t tried_count,
                      answer *found, error *err) {
    TRY(answer_find(index, narrowed, found, err));
    while (is_among(&found->ranking->choices[found->choice], tried, tried_count)) {
        tuner_refuse(&narrowed->needs, (int64_t)found->choice);
        TRY(answer_find(index, narrowed, found, err));
    }
    return true;
}

static void note_miss(const family_cache *families, const answer *missed) {
    miss_recorder_note(families->misses, missed);
    if (families->local_misses && file_for(families, missed->ranking->family->name) == &families->file) {
        miss_recorder_note(families->local_misses, missed);
    }
}

/* The cache is locked. */
static bool find_answer(cached_family *cached, const query *asked, const config *tried, size_t tried_count,
                        found_answer *result, error *err) {
    bool may_change = cached->cache->server && cached->family->ranks.exist;
    bool reads_one_shape =
        !cached->index && !may_change && tried_count == 0 && cached->shapes_read++ < MAX_SHAPES_READ_SINGLY;
    if (reads_one_shape && find_exact(cached, asked, result)) {
        return true;
    }
    TRY(cached->index || (cached->index = read_index(cached, NULL, err)));

    query narrowed = *asked;
    answer found;
    bool ok = find_next(cached->index, &narrowed, tried, tried_count, &found, err);
    if (ok) {
        copy_answer(&found, result);
    }

    bool names_model = found.gpu.name && (asked->whole_name || found.gpu_is_stored);
    if (tried_count == 0 && found.match != TUNER_MATCH_EXACT && names_model) {
        note_miss(cached->cache, &found);
    }
    return ok;
}

bool family_cache_answer(cached_family *cached, const query *asked, const config *tried, size_t tried_count,
                         found_answer *result, error *err) {
    lock_and_update(cached->cache);
    bool ok = find_answer(cached, asked, tried, tried_count, result, err);
    pthread_mutex_unlock(&cached->cache->lock);
    return ok;
}
