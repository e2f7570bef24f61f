/*
 * Translates a constraint to C over arithmetic.h, for one configuration. What depends on parameters alone is computed
 * here, lists and all, so only what depends on the shape or the GPU is left. With NULL for the configuration, the code
 * reads the parameters from a variable `config` instead.
 */
#ifndef API_EXPORT_HEADER_TRANSLATE_H
#define API_EXPORT_HEADER_TRANSLATE_H

#include "kernels/model/family.h"

typedef struct {
    const char *code; /* A tuner_value, in terms of `gpu` and `shape`; or NULL when nothing is left. */
    bool holds;       /* When nothing is left. */
} translation;

/*
 * The statements ahead of the code that is being translated. Each definition becomes a variable there, and so is
 * computed once. Whoever closes a brace puts `named.count` back to what it was at the opening. Free `named.items`.
 */
typedef struct {
    text *out;
    int indent;
    ARRAY(const expr *) named;
} translation_block;

/*
 * With no block, definitions are written out at each use. Fails on what has no counterpart in C: chiefly, a list
 * whose length depends on the shape or the GPU, unless a filter alone makes it so, for min, max, sum or len.
 */
bool translate_constraint(const family *family, const config *config, const expr *condition, translation_block *block,
                          arena *arena, translation *result, error *err);

/* Code for one tuner_value, even a known one. A slot among `locals` is the variable tuner_local_SLOT. */
bool translate_value(const family *family, const config *config, const expr *formula, slot_set locals,
                     translation_block *block, arena *arena, const char **code, error *err);

#endif
