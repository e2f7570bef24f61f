/* What compiling one kernel gave: a CUBIN, a launcher's shared object, or the log of a failure. */
#ifndef KERNELS_COMPILE_BINARY_H
#define KERNELS_COMPILE_BINARY_H

#include "base/text.h"
#include "kernels/model/source.h"

typedef struct {
    text storage; /* Exactly the bytes of the file; the rest points into it. */
    compiler_kind built_by;
    const void *cubin; /* Or the shared object. */
    size_t cubin_size; /* 0 when it did not compile. */
    const char *symbol;
    const char *log;
    bool lacked_memory; /* The failure is the machine's, not the source's. */
} binary;

bool binary_pack(compiler_kind built_by, const void *cubin, size_t cubin_size, const char *symbol, const char *log,
                 binary *result, error *err);
void binary_free(binary *binary);

/* False for a file that is missing, cut short or damaged: it is simply compiled again. */
bool binary_load(const char *path, binary *result);
bool binary_save(const binary *binary, const char *path, error *err);

/* The log from the line of its first error on. Warnings can be long, and would crowd the cause out of a message. */
const char *log_first_error(const char *log);

/* The front end and the assembler report that as a mistake in the source, so only their words tell it from one. */
bool log_lacks_memory(const char *log);

#endif
