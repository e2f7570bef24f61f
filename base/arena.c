#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const size_t units_per_block = 256;

struct arena_block {
    struct arena_block *older;
    size_t used;
    size_t capacity;
    max_align_t units[];
};

static struct arena_block *add_block(arena *arena, size_t capacity, error *err) {
    size_t bytes = sizeof(struct arena_block) + capacity * sizeof(max_align_t);
    if (arena->limit_mib > 0 && arena->bytes + bytes > arena->limit_mib << 20) {
        error_set(err, ERROR_LIMIT, "%s takes more than the limit of %zu MiB of memory", arena->owner,
                  arena->limit_mib);
        return NULL;
    }
    struct arena_block *block = (struct arena_block *)malloc(bytes);
    if (!block) {
        error_out_of_memory(err);
        return NULL;
    }

    *block = (struct arena_block){.older = arena->newest, .capacity = capacity};
    arena->newest = block;
    arena->bytes += bytes;
    return block;
}

void *arena_allocate(arena *arena, size_t count, size_t size, error *err) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        error_out_of_memory(err);
        return NULL;
    }
    size_t units = (bytes + sizeof(max_align_t) - 1) / sizeof(max_align_t);

    struct arena_block *block = arena->newest;
    if (!block || block->capacity - block->used < units) {
        block = add_block(arena, units > units_per_block ? units : units_per_block, err);
    }
    if (!block) {
        return NULL;
    }

    void *memory = block->units + block->used;
    block->used += units;
    return memset(memory, 0, bytes);
}

char *arena_copy(arena *arena, const char *bytes, size_t length, error *err) {
    char *copy = arena_new(arena, char, length + 1, err);
    return copy ? (char *)memcpy(copy, bytes, length) : NULL;
}

char *arena_string(arena *arena, const char *string, error *err) {
    return arena_copy(arena, string, strlen(string), err);
}

void arena_free(arena *arena) {
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->bytes = 0;
}
