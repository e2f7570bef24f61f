/* Files built into the binary by `embedded_files` of tools/rules/c.bzl. An array of them ends with a NULL path. */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

#include <stddef.h>
#include <string.h>

typedef struct {
    const char *path;
    const char *data; /* A NUL follows it. */
    size_t size;
} embedded_file;

static inline const embedded_file *embedded_find(const embedded_file *files, const char *path) {
    for (; files->path; files++) {
        if (strcmp(files->path, path) == 0) {
            return files;
        }
    }
    return NULL;
}

#endif
