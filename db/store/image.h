/* A whole database as bytes in memory, such as those that are built into the program. */
#ifndef DB_STORE_IMAGE_H
#define DB_STORE_IMAGE_H

#include "base/embedded.h"
#include "db/store/store.h"

/* For reading, with no copy. This very version of tuner must have written the image. */
store *image_open(const embedded_file *image, error *err);

/* Compacts a store that has no file, and appends its bytes. The same content gives the same bytes. */
bool image_append(store *store, text *out, error *err);

#endif
