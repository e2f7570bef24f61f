#include "base/digest.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/chars.h"

/* Without printf, since the server makes one for each reply. */
static digest to_hex(XXH128_hash_t hash) {
    static const char digits[] = "0123456789abcdef";
    digest result = {{0}};
    for (int i = 0; i < 16; i++) {
        result.hex[i] = digits[hash.high64 >> (60 - 4 * i) & 15];
        result.hex[16 + i] = digits[hash.low64 >> (60 - 4 * i) & 15];
    }
    return result;
}

digest digest_of(const void *bytes, size_t size) {
    return to_hex(XXH3_128bits(bytes, size));
}

bool digest_of_stream(FILE *in, digest *result) {
    XXH3_state_t *state = XXH3_createState();
    if (!state) {
        return false;
    }

    XXH3_128bits_reset(state);
    char chunk[65536];
    for (size_t size = 0; (size = fread(chunk, 1, sizeof chunk, in)) > 0;) {
        XXH3_128bits_update(state, chunk, size);
    }
    *result = to_hex(XXH3_128bits_digest(state));
    XXH3_freeState(state);
    return !ferror(in);
}

bool digest_equal(const digest *a, const digest *b) {
    return string_equal(a->hex, b->hex);
}

bool digest_parse(const char *hex, digest *result) {
    return strspn(hex, "0123456789abcdef") == sizeof result->hex - 1 &&
           string_copy(result->hex, sizeof result->hex, hex);
}
