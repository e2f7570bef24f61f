/* The functions and constants of a CUDA file and of its own headers. */
#ifndef TUNER_DRAFT_CONTENTS_H
#define TUNER_DRAFT_CONTENTS_H

#include "kernels/model/family.h"
#include "kernels/source/outline.h"
#include "tuner/draft/c_types.h"

typedef struct {
    family *holder; /* Owns the text. */
    const source *source;
    ARRAY(outline) outlines;
    ARRAY(function_definition) functions; /* `launches` is also set for one that calls another which does. */
    ARRAY(constant_definition) constants;
} file_contents;

/* Free the result even on failure. */
bool contents_read(const char *path, const char **include_folders, size_t folder_count, file_contents *result,
                   error *err);
void contents_free(file_contents *contents);

/* Appends a line each of kernels, launchers and integer constants. */
void contents_describe(const file_contents *contents, text *out);

/* The function with this name. With NULL, the file's only launcher, or else its only kernel. */
const function_definition *contents_choose(const file_contents *contents, const char *name, error *err);

/* As c_type_find, but it follows the names that the files give to types. */
c_type contents_find_type(const file_contents *contents, const char *spelling);

/* Whether the function's body has this word. */
bool function_mentions(const function_definition *function, cpp_token word);

/* Whether its value is a plain positive integer. */
bool constant_integer(const constant_definition *constant, int64_t *result);

#endif
