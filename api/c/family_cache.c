#include "api/c/family_cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "api/c/results_file.h"
#include "base/array.h"
#include "base/chars.h"
#include "base/map.h"
#include "db/store/families.h"
#include "kernels/model/config.h"

enum {
    /* Reading one shape costs the same in any database, and reading all pays off only over many questions. */
    MAX_SHAPES_READ_SINGLY = 64
};

struct family_cache {
    pthread_mutex_t lock;
    char *path; /* NULL for the default database. */
    results_file file;
    map by_name[2];             /* Of cached_family: as it was found, and with its sources. */
    ARRAY(cached_family *) all; /* With those that were reloaded, which plans may still use. */
};

family_cache *family_cache_open(const char *path, error *err) {
    family_cache *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (family_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    bool has_path = !path || (result->path = strdup(path)) || error_out_of_memory(err);
    if (!has_path || !results_file_open(path, &result->file, err)) {
        family_cache_close(result);
        return NULL;
    }
    return result;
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

    store *store = results_file_begin(&families->file, err);
    added->family = store ? (needs_sources ? families_open_sources : families_open)(store, name_or_path, err) : NULL;
    results_file_end(&families->file, store);

    if (!added->family || !array_push(&families->all, added, err)) {
        cached_family_free(added);
        return NULL;
    }
    return map_put(&families->by_name[needs_sources], name_or_path, strlen(name_or_path), added, err) ? added : NULL;
}

cached_family *family_cache_get(family_cache *families, const char *name_or_path, bool needs_sources, error *err) {
    pthread_mutex_lock(&families->lock);
    cached_family *found = map_get(&families->by_name[needs_sources], name_or_path, strlen(name_or_path));
    found = found ? found : read_family(families, name_or_path, needs_sources, err);
    pthread_mutex_unlock(&families->lock);
    return found;
}

bool family_cache_reload(family_cache *families, const char *name_or_path, error *err) {
    results_file opened = {0};
    if (!results_file_open(families->path, &opened, err)) {
        results_file_close(&opened);
        return false;
    }

    pthread_mutex_lock(&families->lock);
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
    const results_file *file = &cached->cache->file;
    store *store = results_file_load(file, cached->family, only, err) ? results_file_begin(file, err) : NULL;
    bool has_gpus = store && gpus_load(store, &gpus, err);
    family_index *index = has_gpus ? family_index_borrowing(store, cached->family, &gpus, only, err) : NULL;
    results_file_end(file, store);
    free(gpus.items);
    return index;
}

static void copy_answer(const answer *found, found_answer *result) {
    result->config = found->ranking->choices[found->choice];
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

bool family_cache_answer(cached_family *cached, const query *asked, const config *tried, size_t tried_count,
                         found_answer *result, error *err) {
    pthread_mutex_lock(&cached->cache->lock);
    bool reads_one_shape = !cached->index && tried_count == 0 && cached->shapes_read++ < MAX_SHAPES_READ_SINGLY;
    bool is_exact = reads_one_shape && find_exact(cached, asked, result);
    if (!is_exact && !cached->index) {
        cached->index = read_index(cached, NULL, err);
    }
    const family_index *index = cached->index;
    pthread_mutex_unlock(&cached->cache->lock);
    if (is_exact || !index) {
        return is_exact;
    }

    query narrowed = *asked;
    answer found;
    TRY(answer_find(index, &narrowed, &found, err));
    while (is_among(&found.ranking->choices[found.choice], tried, tried_count)) {
        tuner_refuse(&narrowed.needs, (int64_t)found.choice);
        TRY(answer_find(index, &narrowed, &found, err));
    }
    copy_answer(&found, result);
    return true;
}
