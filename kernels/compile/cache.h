/* Compiled kernels on disk, under a cap on their size. Any number of processes may share it, with no lock. */
#ifndef KERNELS_COMPILE_CACHE_H
#define KERNELS_COMPILE_CACHE_H

#include <stdint.h>

#include "base/digest.h"
#include "kernels/compile/binary.h"

typedef struct {
    text folder;
    uint64_t cap_bytes;        /* $TUNER_CACHE_SIZE, else 1 GiB. */
    struct spare_cache *spare; /* In memory, for what the folder cannot take; or NULL. */
} cache;

/* Close the result even on failure. */
bool cache_open(cache *result, error *err);

/* The same, but with no folder to write to it keeps binaries in memory. Threads may share it. */
bool cache_open_with_spare(cache *result, error *err);
void cache_close(cache *cache);

bool cache_find(const cache *cache, const digest *key, binary *result);

/* Trims the cache now and then. */
bool cache_keep(const cache *cache, const digest *key, const binary *binary, error *err);

typedef struct {
    uint64_t kept_bytes;
    uint64_t dropped_bytes;
} cache_usage;

/* Drops the entries that were used longest ago, until a tenth of the cap is free. */
bool cache_trim(const cache *cache, cache_usage *result, error *err);

#endif
