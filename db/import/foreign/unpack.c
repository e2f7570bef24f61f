#include "db/import/foreign/unpack.h"

#include <stdint.h>
#include <string.h>
#include <zlib.h>

#include "base/chars.h"
#include "base/files.h"

enum {
    CHUNK_BYTES = 1 << 16,
    GZIP_WINDOW = 16 + MAX_WBITS,
    MAX_CONTENT_BYTES = INT32_MAX, /* Jansson counts positions in an int. */

    /* Results shrink to a tenth or a fiftieth. Small files may do what they like. */
    MAX_EXPANSION = 200,
    FREE_EXPANSION_BYTES = 16 << 20
};

static bool check_length(size_t length, error *err) {
    return length <= MAX_CONTENT_BYTES || error_set(err, ERROR_LIMIT, "it holds more than the limit of 2 GiB");
}

static bool check_expansion(size_t packed_length, size_t length, error *err) {
    return length <= FREE_EXPANSION_BYTES || length / MAX_EXPANSION <= packed_length ||
           error_set(err, ERROR_LIMIT, "it expands more than %d times; if that is meant, unpack it with gunzip first",
                     MAX_EXPANSION);
}

/* Members may follow one another, as `cat` joins them. */
static bool inflate_all(const text *packed, text *content, error *err) {
    z_stream stream = {.next_in = (Bytef *)packed->data, .avail_in = (uInt)packed->length};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    bool ok = true;
    while (ok && (status == Z_OK || (status == Z_STREAM_END && stream.avail_in > 0 && inflateReset(&stream) == Z_OK))) {
        Bytef chunk[CHUNK_BYTES];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = inflate(&stream, Z_NO_FLUSH);
        text_append_bytes(content, chunk, sizeof chunk - stream.avail_out);
        ok = text_check(content, err) && check_length(content->length, err) &&
             check_expansion(packed->length - stream.avail_in, content->length, err);
    }

    ok = ok && (status == Z_STREAM_END ||
                error_set(err, ERROR_INVALID, "its gzip data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged"));
    inflateEnd(&stream);
    return ok;
}

bool unpack_file(FILE *in, text *content, error *err) {
    bool ok = check_length(file_size(fileno(in)), err);
    char chunk[CHUNK_BYTES];
    for (size_t size = 0; ok && (size = fread(chunk, 1, sizeof chunk, in)) > 0;) {
        text_append_bytes(content, chunk, size);
        ok = text_check(content, err) && check_length(content->length, err);
    }
    ok = ok && (!ferror(in) || error_set_errno(err, "cannot read it"));

    if (ok && string_starts_with(text_string(content), "\x1F\x8B")) {
        text packed = *content;
        *content = (text){0};
        ok = inflate_all(&packed, content, err);
        text_free(&packed);
    }
    return ok &&
           (strlen(text_string(content)) == content->length ||
            error_set(err, ERROR_INVALID, "it holds NUL bytes, as UTF-16 or a binary file does; save it as UTF-8"));
}
