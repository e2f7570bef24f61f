/* A growing array on the heap: declare `ARRAY(trial) trials = {0};`, push, and free(trials.items). */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "base/error.h"

#define ARRAY(type)                                                                                                    \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        size_t count;                                                                                                  \
        size_t capacity;                                                                                               \
    }

/* Appends a copy of `item`, which is evaluated only when there is room. Earlier items may move. */
#define array_push(array, item, err)                                                                                   \
    (array_reserve(&(array)->items, &(array)->capacity, (array)->count + 1, sizeof(__typeof__(*(array)->items)), err)  \
         ? ((array)->items[(array)->count] = (item), (array)->count++, true)                                           \
         : false)

/* Makes room for `count` items behind the pointer that `items_address` points to. */
bool array_reserve(void *items_address, size_t *capacity, size_t count, size_t item_size, error *err);

#endif
