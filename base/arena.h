/* Memory that is freed all at once, for trees such as a family or a plan. Start from {0}. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/error.h"

typedef struct {
    struct arena_block *newest;
    size_t bytes;      /* Of all its blocks. */
    size_t limit_mib;  /* Allocating past it is ERROR_LIMIT. 0 is no limit. */
    const char *owner; /* "the plan", for that error. */
} arena;

/* Zeroed, aligned for any type, and not NULL even for no elements. */
void *arena_allocate(arena *arena, size_t count, size_t size, error *err);
#define arena_new(arena, type, count, err) ((type *)arena_allocate(arena, count, sizeof(type), err))

/* A copy of `length` bytes, with a NUL after them. */
char *arena_copy(arena *arena, const char *bytes, size_t length, error *err);
char *arena_string(arena *arena, const char *string, error *err);

void arena_free(arena *arena);

#endif
