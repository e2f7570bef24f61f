/*
 * An export that is asked questions like a database. Its results are imported into memory only when they are needed,
 * so that an exact answer from a large file costs one scan of its bytes. One thread at a time may use it.
 */
#ifndef DB_IMPORT_EXPORT_FILE_H
#define DB_IMPORT_EXPORT_FILE_H

#include "db/store/store.h"
#include "kernels/model/family.h"

typedef struct export_file export_file;

/* Reads the rest of the stream. A mistake in a result of a large file is only found when that result is loaded. */
export_file *export_file_open(FILE *in, const char *name, error *err);
void export_file_close(export_file *file);

/* It has the families and the GPU models at once, and the results that have been loaded. Borrowed. */
store *export_file_store(const export_file *file);

/* Loads what an exact answer at this shape depends on; with a NULL shape, everything. */
bool export_file_load(export_file *file, const family *family, const shape *only, error *err);

#endif
