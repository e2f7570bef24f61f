/* What the parts of the T1 translator share. */
#ifndef KERNELS_MANIFEST_T1_TRANSLATION_H
#define KERNELS_MANIFEST_T1_TRANSLATION_H

#include "base/chars.h"
#include "base/text.h"
#include "kernels/manifest/t1/t1.h"

typedef struct {
    document *document;
    json_t *kernel; /* The KernelSpecification. */
    json_t *manifest;
    error *err;
} translation;

/* Sets an error at the line of `node`, and is false. */
#define t1_fail(translation, node, ...)                                                                                \
    (error_set((translation)->err, ERROR_INVALID, __VA_ARGS__),                                                        \
     document_locate((translation)->document, node, (translation)->err), error_raised())

/* By any of its spellings, such as "Size|length", in any letter case. A null counts as absent. */
json_t *t1_member(const json_t *object, const char *spellings);

/* "" unless the member is a string. */
const char *t1_string(const json_t *object, const char *spellings);
bool t1_equals(const json_t *object, const char *spellings, const char *word);

/* Fails unless the member is absent, empty or one of `words`, such as "CUDA|OpenCL": no misspelling passes for none. */
bool t1_check_word(const translation *translation, const json_t *object, const char *key, const char *words);

/*
 * Sets a member, or with no key appends an item, that stems from the line of `origin`. It takes the reference.
 * A NULL node, from a failed constructor, counts as running out of memory.
 */
bool t1_put(const translation *translation, json_t *container, const char *key, json_t *node, const json_t *origin);

/* The same with a string, whose text it frees. */
bool t1_put_text(const translation *translation, json_t *container, const char *key, text *string,
                 const json_t *origin);

/* Appends a number or an expression, in parentheses; `fallback` when the node is NULL. */
void t1_append_term(const json_t *node, const char *fallback, text *out);

/* Adds the buffers and the verification to the manifest, and `args`, `constants` and `shared` to the launch. */
bool t1_translate_arguments(const translation *translation, json_t *launch);

#endif
