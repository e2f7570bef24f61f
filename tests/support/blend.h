/* The family `blend` of tests/families/subtle.cu, at n = 1000, whose one flawed variant is faster than the default. */
#ifndef TESTS_SUPPORT_BLEND_H
#define TESTS_SUPPORT_BLEND_H

#include "tests/support/families.h"
#include "tests/support/gpu.h"

typedef struct {
    const char *flaw;           /* A name of that file's, for the parameter FLAW. */
    const char *reference_flaw; /* This and the rest may be NULL. */
    const char *type;           /* "int" in place of "float". */
    const char *w_fill;
    const char *y_members; /* More of them, each after a comma. */
    const char *changes;   /* Members that replace the manifest's. */
} blend;

/* Gives its folder. */
const char *write_blend(blend blend);

/* Tunes a family, expecting this exit status, and gives its first result. That lives as long as the test program. */
const json_t *tune_first(const char *folder, int status);

/* The first of its remarks of this kind, or NULL. */
const json_t *remark_of(const json_t *result, const char *kind);

/* A member's member, and so on, such as "winner.config.FLAW", as JSON; a string has no quotes. "" if it is absent. */
const char *member_text(const json_t *object, const char *path);

#endif
