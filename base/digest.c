#include "base/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/chars.h"

digest digest_of(const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    digest result;
    snprintf(result.hex, sizeof result.hex, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return result;
}

bool digest_equal(const digest *a, const digest *b) {
    return string_equal(a->hex, b->hex);
}

bool digest_parse(const char *hex, digest *result) {
    return strspn(hex, "0123456789abcdef") == sizeof result->hex - 1 &&
           string_copy(result->hex, sizeof result->hex, hex);
}
