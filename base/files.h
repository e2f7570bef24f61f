/* Whole files and the folders that hold them. */
#ifndef BASE_FILES_H
#define BASE_FILES_H

#include <stdio.h>

#include "base/digest.h"
#include "base/text.h"

/* Appends the file to `content`. A missing file is ERROR_NOT_FOUND, and one over `limit` bytes ERROR_LIMIT. */
bool file_read(const char *path, size_t limit, text *content, error *err);

/* The digest of a regular file of any size. A missing file is ERROR_NOT_FOUND. */
bool file_digest(const char *path, digest *result, error *err);

/* The size of a regular file, and 0 of anything else, such as a pipe. */
size_t file_size(int descriptor);

/*
 * Replaces the file in one step: a reader, or a crash, finds the old content or the new, never a part. A writer that is
 * killed may leave its draft, PATH.NUMBER.tmp.
 */
bool file_replace(const char *path, const void *bytes, size_t size, error *err);

/* The same, with all of `content`, a regular file. */
bool file_replace_with(const char *path, FILE *content, error *err);

/* Puts the file's name on disk, as fsync does its content. */
bool file_sync_name(const char *path, error *err);

/* A file with no name, in $TMPDIR or /tmp, that child processes do not inherit. */
FILE *file_open_temporary(error *err);

/* Copies the rest of `in`. On failure, errno says why. */
bool file_copy(FILE *in, FILE *out);

/* Writes all the bytes, through short writes and signals. On failure, errno says why. */
bool file_write_all(int descriptor, const void *bytes, size_t size);

bool folder_exists(const char *path);

/* Makes the folder and its missing parents. */
bool folder_create(const char *path, error *err);

/* Appends the user's folder for tuner: $XDG_DATA_HOME/tuner, or $TUNER_CACHE, else $XDG_CACHE_HOME/tuner. */
bool folder_for_data(text *path, error *err);
bool folder_for_cache(text *path, error *err);

#endif
