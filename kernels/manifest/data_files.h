/* The files that hold a buffer's elements. Loading a family only hashes them, since they can be large. */
#ifndef KERNELS_MANIFEST_DATA_FILES_H
#define KERNELS_MANIFEST_DATA_FILES_H

#include "kernels/source/sources.h"

/* The family's file of this path, which is added to it on first use. */
const data_file *data_files_find(const source_finder *finder, const char *path, error *err);

#endif
