/* One CUDA file with the header's lookup, the winners' sources, and a launch function for each family. */
#ifndef API_EXPORT_CUDA_STANDALONE_H
#define API_EXPORT_CUDA_STANDALONE_H

#include "db/lookup/family_index.h"

/* The families have their sources. `shapes`, as people type them, replace the tuned ones, if there are any. */
bool standalone_append(const family_index *const *families, size_t count, l2_state l2, const char *const *shapes,
                       size_t shape_count, text *out, error *err);

#endif
