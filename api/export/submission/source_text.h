/* Sources as a submission holds them. GPU MODE refuses a file that has the word "stream" anywhere, in any case. */
#ifndef API_EXPORT_SUBMISSION_SOURCE_TEXT_H
#define API_EXPORT_SUBMISSION_SOURCE_TEXT_H

#include "base/arena.h"
#include "base/text.h"
#include "kernels/model/source.h"

#define REFUSED_WORD "stream"

/* Copies the file's content without the comments that have the word. Code that has it is an error, and never respelt.
 */
bool source_text_clean(header file, arena *memory, const char **result, error *err);

/* Whether that would succeed for all its files. */
bool source_text_is_allowed(const source *source);

/* Appends a Python literal of these bytes, in which lines stay lines. */
void source_text_append_literal(const char *content, text *out);

#endif
