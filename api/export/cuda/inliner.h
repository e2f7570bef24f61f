/*
 * Writes a source with its local includes in their places, kept apart from all else in the file: its names by a
 * namespace, and its macros by undoing them afterwards.
 */
#ifndef API_EXPORT_CUDA_INLINER_H
#define API_EXPORT_CUDA_INLINER_H

#include "kernels/model/family.h"

typedef struct {
    const char *opening; /* Of the namespace. */
    const char *closing;
    const char *before; /* Code inside it, on either side of the source. */
    const char *after;
    bool includes_once; /* Every header has a guard, so a second copy would be dead weight. */
} enclosure;

bool inliner_append(const source *source, const enclosure *around, text *out, error *err);

#endif
