#include "db/exchange/foreign/unpack.h"

#include <stdint.h>
#include <string.h>
#include <zlib.h>

#include "base/chars.h"
#include "base/document.h"

enum {
    CHUNK_BYTES = 1 << 16,
    GZIP_WINDOW = 16 + MAX_WBITS,
    MAX_CONTENT_BYTES = INT32_MAX, /* Jansson counts positions in an int. */
    CACHE_DEPTH = 2                /* Of the records: in "cache", in the file's object. */
};

static bool check_length(const text *content, error *err) {
    return text_check(content, err) && (content->length <= MAX_CONTENT_BYTES ||
                                        error_set(err, ERROR_LIMIT, "it holds more than the limit of 2 GiB"));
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
        ok = check_length(content, err);
    }

    ok = ok && (status == Z_STREAM_END ||
                error_set(err, ERROR_INVALID, "its gzip data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged"));
    inflateEnd(&stream);
    return ok;
}

bool unpack_file(FILE *in, text *content, error *err) {
    bool ok = true;
    char chunk[CHUNK_BYTES];
    for (size_t size = 0; ok && (size = fread(chunk, 1, sizeof chunk, in)) > 0;) {
        text_append_bytes(content, chunk, size);
        ok = check_length(content, err);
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

static size_t string_length(const char *quote) {
    const char *at = quote + 1;
    while (*at && *at != '"') {
        at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return (size_t)(at - quote) + (*at == '"');
}

/* Python writes NaN and Infinity, which become null. This also gives the length up to the last whole record. */
static size_t make_standard(const char *content, text *out) {
    size_t whole_length = 0;
    int depth = 0;
    for (const char *at = content; *at;) {
        size_t sign = *at == '-';
        size_t length = *at == '"' ? string_length(at) : strcspn(at + 1, "\"{}NI-") + 1;
        if (string_starts_with(at + sign, "NaN") || string_starts_with(at + sign, "Infinity")) {
            length = sign + string_word_length(at + sign);
            text_append(out, "null");
        } else if (*at == '{' || *at == '}') {
            length = 1;
            depth += *at == '{' ? 1 : -1;
            text_append_bytes(out, at, length);
            whole_length = depth == CACHE_DEPTH ? out->length : whole_length;
        } else {
            text_append_bytes(out, at, length);
        }
        at += length;
    }
    return whole_length;
}

/* A file may end within a word, a number or a character, where Jansson stops a few bytes early. */
static bool stopped_at_end(const json_error_t *why, const text *content) {
    enum {
        LONGEST_WORD = sizeof "-Infinity"
    };
    return (size_t)why->position + LONGEST_WORD >= content->length;
}

static json_t *close_cache(const text *content, size_t whole_length) {
    text closed = {0};
    text_append_bytes(&closed, content->data, whole_length);
    text_append(&closed, "}}");
    json_t *root = json_loadb(text_string(&closed), closed.length, 0, NULL);
    text_free(&closed);
    if (!json_is_object(json_object_get(root, "cache"))) {
        json_decref(root);
        return NULL;
    }
    return root;
}

json_t *unpack_json(const char *name, const char *content, bool *was_cut, error *err) {
    text standard = {0};
    size_t whole_length = make_standard(content, &standard);
    json_error_t why;
    json_t *root = json_loadb(text_string(&standard), standard.length, 0, &why);
    *was_cut =
        !root && whole_length > 0 && stopped_at_end(&why, &standard) && (root = close_cache(&standard, whole_length));

    if (!root && text_check(&standard, err)) {
        document *lenient = document_parse(name, text_string(&standard), standard.length, err);
        root = lenient ? json_incref(document_root(lenient)) : NULL;
        document_free(lenient);
    }
    text_free(&standard);
    return root;
}
