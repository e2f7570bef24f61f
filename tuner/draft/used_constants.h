/* Which of a file's constants a function depends on, judged by the names in its body and in those of its callees. */
#ifndef TUNER_DRAFT_USED_CONSTANTS_H
#define TUNER_DRAFT_USED_CONSTANTS_H

#include "tuner/draft/contents.h"

typedef struct {
    const constant_definition *definition;
    int64_t value;
} used_constant;

typedef ARRAY(used_constant) used_constant_list;

/* Those that are plain integers, in the files' order. Free the items. */
bool used_constants_find(const file_contents *contents, const function_definition *function, used_constant_list *result,
                         error *err);

#endif
