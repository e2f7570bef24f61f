/* A family's CUDA files, as they were when it was loaded. */
#ifndef KERNELS_MODEL_SOURCE_H
#define KERNELS_MODEL_SOURCE_H

#include "base/digest.h"

typedef enum {
    COMPILER_AUTO, /* NVRTC, and nvcc for what that refuses. */
    COMPILER_NVRTC,
    COMPILER_NVCC,
    COMPILER_COUNT
} compiler_kind;

static const char *const compiler_names[COMPILER_COUNT] = {"auto", "nvrtc", "nvcc"};

typedef struct {
    const char *name; /* Its path from the manifest's folder. Every #include of it is rewritten to say so. */
    const char *content;

    /* A library is an `include` folder with much in it, such as CUTLASS. Both are NULL for the family's own files. */
    const char *library;         /* The folder's absolute path. */
    const char *name_in_library; /* "cute/tensor.hpp" */
} header;

/* A CUDA file, with all the local files that it includes. */
typedef struct source {
    const char *path;    /* As the manifest spells it. */
    const char *folder;  /* Of the manifest: empty, or with a slash at the end. NULL unless the files are on disk. */
    const char *content; /* NULL in a family that came from a revision. */
    const header *headers;
    size_t header_count;
    compiler_kind compiler;
    bool is_device_code; /* All of it, so NVRTC may take any function for the device's, as it must a generic lambda. */
    digest digest;       /* Of the content, the headers and the compiler. Fingerprints hold it. */
    const struct source *next;
} source;

/* File 0 is the source itself, and the `header_count` after it are its headers. */
static inline header source_file(const source *source, size_t index) {
    return index == 0 ? (header){.name = source->path, .content = source->content} : source->headers[index - 1];
}

#endif
