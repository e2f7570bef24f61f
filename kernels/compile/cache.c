#include "kernels/compile/cache.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "base/map.h"
#include "base/matches.h"
#include "base/quantity.h"

enum {
    DEFAULT_CAP_BYTES = 1 << 30,
    TRIMS_PER_FILLING = 128
};

struct spare_cache {
    pthread_mutex_t lock;
    map binaries; /* By key. */
};

static bool read_cap(cache *result, error *err) {
    *result = (cache){.cap_bytes = DEFAULT_CAP_BYTES};
    const char *cap = getenv("TUNER_CACHE_SIZE");
    return !cap || !cap[0] || size_parse(cap, &result->cap_bytes) ||
           error_set(err, ERROR_INVALID, "TUNER_CACHE_SIZE must be a size such as 500M or 2G, not \"%s\"", cap);
}

static bool find_folder(cache *result, error *err) {
    TRY(folder_for_cache(&result->folder, err));
    text_append(&result->folder, "/binaries");
    return text_check(&result->folder, err);
}

bool cache_open(cache *result, error *err) {
    return read_cap(result, err) && find_folder(result, err);
}

bool cache_open_with_spare(cache *result, error *err) {
    TRY(read_cap(result, err));
    if (!find_folder(result, err)) {
        text_free(&result->folder);
    }
    TRY((result->spare = malloc(sizeof *result->spare)) || error_out_of_memory(err));
    *result->spare = (struct spare_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return true;
}

void cache_close(cache *cache) {
    if (cache->spare) {
        for (map_entry *at = cache->spare->binaries.entries; at; at = map_next(at)) {
            binary_free(map_value(at));
            free(map_value(at));
        }
        map_free(&cache->spare->binaries);
        free(cache->spare);
        cache->spare = NULL;
    }
    text_free(&cache->folder);
}

static bool copy_binary(const binary *original, binary *result, error *err) {
    return binary_pack(original->built_by, original->cubin, original->cubin_size, original->symbol, original->log,
                       result, err);
}

static bool find_spare(struct spare_cache *spare, const digest *key, binary *result) {
    pthread_mutex_lock(&spare->lock);
    const binary *kept = map_get(&spare->binaries, key, sizeof *key);
    pthread_mutex_unlock(&spare->lock);
    return kept && copy_binary(kept, result, &(error){0});
}

static bool keep_spare(struct spare_cache *spare, const digest *key, const binary *original, error *err) {
    binary *copy = calloc(1, sizeof *copy);
    TRY(copy || error_out_of_memory(err));

    pthread_mutex_lock(&spare->lock);
    bool is_new = !map_has(&spare->binaries, key, sizeof *key);
    bool added = is_new && copy_binary(original, copy, err) && map_put(&spare->binaries, key, sizeof *key, copy, err);
    pthread_mutex_unlock(&spare->lock);
    if (!added) {
        binary_free(copy);
        free(copy);
    }
    return added || !is_new;
}

/* Entries are spread over 256 folders, so that none grows huge. */
static void append_folder(const cache *cache, const digest *key, text *path) {
    text_printf(path, "%s/%.2s/", cache->folder.data, key->hex);
}

/* An entry's time of modification is that of its last use: few file systems keep the time of access. */
static bool find_file(const cache *cache, const digest *key, binary *result) {
    text path = {0};
    append_folder(cache, key, &path);
    text_append(&path, key->hex);
    bool found = binary_load(text_string(&path), result);
    if (found) {
        utimensat(AT_FDCWD, path.data, NULL, 0);
    }
    text_free(&path);
    return found;
}

/*
 * Writers share no count of what they add. Each takes its key for a random number instead, and trims with a chance in
 * proportion to the size of its entry. That none does before the free tenth is used up has a chance of e^-12.8.
 */
static bool is_turn_to_trim(const cache *cache, const digest *key, size_t size) {
    double draw = (double)strtoul(key->hex + 24, NULL, 16) * 0x1p-32;
    return draw * (double)cache->cap_bytes < (double)size * TRIMS_PER_FILLING;
}

static bool keep_file(const cache *cache, const digest *key, const binary *binary, error *err) {
    text path = {0};
    append_folder(cache, key, &path);
    bool ok = text_check(&path, err) && folder_create(path.data, err);
    text_append(&path, key->hex);
    ok = ok && text_check(&path, err) && binary_save(binary, path.data, err);
    text_free(&path);

    cache_usage ignored;
    ok = ok && (!is_turn_to_trim(cache, key, binary->storage.length) || cache_trim(cache, &ignored, err));
    return ok || error_prefix(err, "the compile cache ($TUNER_CACHE)");
}

bool cache_find(const cache *cache, const digest *key, binary *result) {
    *result = (binary){0};
    return (cache->folder.data && find_file(cache, key, result)) ||
           (cache->spare && find_spare(cache->spare, key, result));
}

bool cache_keep(const cache *cache, const digest *key, const binary *binary, error *err) {
    return (cache->folder.data && keep_file(cache, key, binary, err)) ||
           (cache->spare && keep_spare(cache->spare, key, binary, err));
}

typedef struct {
    const char *path;
    uint64_t bytes;
    double used_at_s;
} cached_file;

static int compare_newest_first(const void *a, const void *b) {
    double left = ((const cached_file *)a)->used_at_s;
    double right = ((const cached_file *)b)->used_at_s;
    return (left < right) - (left > right);
}

/* A writer's temporary file is left alone, until it is clear that the writer was killed. */
static bool counts(const char *path, const struct stat *status) {
    enum {
        LONGEST_WRITE_S = 3600
    };
    digest key;
    return digest_parse(basename(path), &key) || time(NULL) - status->st_mtime > LONGEST_WRITE_S;
}

bool cache_trim(const cache *cache, cache_usage *result, error *err) {
    glob_t found;
    ARRAY(cached_file) files = {0};
    bool ok = folder_match(cache->folder.data, "[0-9a-f][0-9a-f]/[0-9a-f]*", &found, err);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        struct stat status;
        if (lstat(found.gl_pathv[i], &status) == 0 && counts(found.gl_pathv[i], &status)) {
            double used_at_s = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
            ok = array_push(&files, ((cached_file){found.gl_pathv[i], (uint64_t)status.st_size, used_at_s}), err);
        }
    }
    if (files.items) {
        qsort(files.items, files.count, sizeof *files.items, compare_newest_first);
    }

    *result = (cache_usage){0};
    uint64_t room = cache->cap_bytes - cache->cap_bytes / 10;
    for (size_t i = 0; ok && i < files.count; i++) {
        const cached_file *file = &files.items[i];
        bool dropped = result->kept_bytes + result->dropped_bytes + file->bytes > room && unlink(file->path) == 0;
        *(dropped ? &result->dropped_bytes : &result->kept_bytes) += file->bytes;
    }
    free(files.items);
    globfree(&found);
    return ok;
}
