#include "tests/fuzz/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void target_fail(const char *what, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    abort();
}

char *target_string(const uint8_t *data, size_t size) {
    char *string = calloc(size + 1, 1);
    require(string);
    return memcpy(string, data, size);
}
