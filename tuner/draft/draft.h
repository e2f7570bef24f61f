/*
 * Drafts a manifest from the signature of a kernel or a launcher, and from the constants that it uses. What cannot be
 * guessed is left as MANIFEST_BLANK, which no command accepts. A guess has a comment that starts with the same word.
 */
#ifndef TUNER_DRAFT_DRAFT_H
#define TUNER_DRAFT_DRAFT_H

#include "tuner/draft/contents.h"

/* Paths lead from the manifest's folder. */
typedef struct {
    const char *name;
    const char *source_path;
    const char *const *include_folders;
    size_t folder_count;
} draft_setting;

bool draft_append(const file_contents *contents, const function_definition *function, const draft_setting *setting,
                  text *out, error *err);

#endif
