#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNITS_PER_BLOCK = 256
};

struct arena_block {
    struct arena_block *older;
    size_t used;
    size_t capacity;
    max_align_t units[];
};

void *arena_allocate(arena *arena, size_t count, size_t size, error *err) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        error_out_of_memory(err);
        return NULL;
    }
    size_t units = (bytes + sizeof(max_align_t) - 1) / sizeof(max_align_t);

    struct arena_block *block = arena->newest;
    if (!block || block->capacity - block->used < units) {
        size_t capacity = units > UNITS_PER_BLOCK ? units : UNITS_PER_BLOCK;
        block = malloc(sizeof *block + capacity * sizeof(max_align_t));
        if (!block) {
            error_out_of_memory(err);
            return NULL;
        }
        *block = (struct arena_block){.older = arena->newest, .capacity = capacity};
        arena->newest = block;
    }

    void *memory = block->units + block->used;
    block->used += units;
    return memset(memory, 0, bytes);
}

char *arena_copy(arena *arena, const char *bytes, size_t length, error *err) {
    char *copy = arena_new(arena, char, length + 1, err);
    return copy ? memcpy(copy, bytes, length) : NULL;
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
}
