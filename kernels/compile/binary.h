/* What compiling one kernel gave: a CUBIN, or the log of a failure. */
#ifndef KERNELS_COMPILE_BINARY_H
#define KERNELS_COMPILE_BINARY_H

#include "base/text.h"

typedef struct {
    text storage; /* Exactly the bytes of the file; the rest points into it. */
    const void *cubin;
    size_t cubin_size; /* 0 when it did not compile. */
    const char *symbol;
    const char *log;
    bool lacked_memory; /* The failure is the machine's, not the source's. */
} binary;

bool binary_pack(const void *cubin, size_t cubin_size, const char *symbol, const char *log, binary *result, error *err);
void binary_free(binary *binary);

/* False for a file that is missing, cut short or damaged: it is simply compiled again. */
bool binary_load(const char *path, binary *result);
bool binary_save(const binary *binary, const char *path, error *err);

#endif
