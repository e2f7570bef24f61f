#include "base/array.h"

#include <stdlib.h>
#include <string.h>

bool array_reserve(void *items_address, size_t *capacity, size_t count, size_t item_size, error *err) {
    if (count <= *capacity) {
        return true;
    }

    void *items = NULL;
    memcpy(&items, items_address, sizeof items);
    size_t larger = count + count / 2 + 8;
    items = reallocarray(items, larger, item_size);
    if (!items) {
        return error_out_of_memory(err);
    }

    memcpy(items_address, &items, sizeof items);
    *capacity = larger;
    return true;
}
