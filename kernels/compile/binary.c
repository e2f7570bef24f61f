#include "kernels/compile/binary.h"

#include <stdint.h>
#include <string.h>

#include "base/digest.h"
#include "base/files.h"

#define MAGIC "tuner-cubin-3"

enum {
    MAX_FILE_BYTES = 1 << 30
};

/* The CUBIN follows it, then the symbol and the log, each with its NUL. */
typedef struct {
    char magic[16];
    char checksum[40]; /* Of all that comes after it. */
    uint64_t cubin_size;
    uint64_t built_by;
} file_header;

static digest checksum_of(const text *storage) {
    size_t skipped = offsetof(file_header, cubin_size);
    return digest_of(storage->data + skipped, storage->length - skipped);
}

static void point_into_storage(binary *binary, const file_header *header) {
    binary->built_by = (compiler_kind)header->built_by;
    binary->cubin = binary->storage.data + sizeof(file_header);
    binary->cubin_size = header->cubin_size;
    binary->symbol = binary->storage.data + sizeof(file_header) + header->cubin_size;
    binary->log = binary->symbol + strlen(binary->symbol) + 1;
}

bool binary_pack(compiler_kind built_by, const void *cubin, size_t cubin_size, const char *symbol, const char *log,
                 binary *result, error *err) {
    *result = (binary){0};
    file_header header = {.magic = MAGIC, .cubin_size = cubin_size, .built_by = built_by};
    text_append_bytes(&result->storage, &header, sizeof header);
    text_append_bytes(&result->storage, cubin, cubin_size);
    text_append_bytes(&result->storage, symbol, strlen(symbol) + 1);
    text_append_bytes(&result->storage, log, strlen(log) + 1);
    if (!text_check(&result->storage, err)) {
        binary_free(result);
        return false;
    }

    memcpy(result->storage.data + offsetof(file_header, checksum), checksum_of(&result->storage).hex, sizeof(digest));
    point_into_storage(result, &header);
    return true;
}

void binary_free(binary *binary) {
    text_free(&binary->storage);
    memset(binary, 0, sizeof *binary);
}

bool binary_load(const char *path, binary *result) {
    *result = (binary){0};
    error ignored;
    file_header header = {0};
    if (file_read(path, MAX_FILE_BYTES, &result->storage, &ignored) && result->storage.length > sizeof header) {
        memcpy(&header, result->storage.data, sizeof header);
    }

    if (memcmp(header.magic, MAGIC, sizeof MAGIC) != 0 ||
        memcmp(header.checksum, checksum_of(&result->storage).hex, sizeof(digest)) != 0) {
        binary_free(result);
        return false;
    }
    point_into_storage(result, &header);
    return true;
}

bool binary_save(const binary *binary, const char *path, error *err) {
    return file_replace(path, binary->storage.data, binary->storage.length, err);
}

const char *log_first_error(const char *log) {
    const char *at = strstr(log, " error");
    const char *unlinked = strstr(log, "undefined reference");
    at = unlinked && (!at || unlinked < at) ? unlinked : at;
    while (at && at > log && at[-1] != '\n') {
        at--;
    }
    return at ? at : log;
}

bool log_lacks_memory(const char *log) {
    return strstr(log, "atastrophic error: out of memory") || strstr(log, ": Memory allocation failure");
}
