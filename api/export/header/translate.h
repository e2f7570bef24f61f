/*
 * Translates a constraint to C over arithmetic.h, for one configuration. What depends on parameters alone is computed
 * here, lists and all, so only what depends on the shape or the GPU is left.
 */
#ifndef API_EXPORT_HEADER_TRANSLATE_H
#define API_EXPORT_HEADER_TRANSLATE_H

#include "kernels/model/family.h"

typedef struct {
    const char *code; /* A tuner_value, in terms of `gpu` and `shape`; or NULL when nothing is left. */
    bool holds;       /* When nothing is left. */
} translation;

/* Fails on what has no counterpart there: chiefly, a list whose length depends on the shape or the GPU. */
bool translate_constraint(const family *family, const config *config, const expr *condition, arena *arena,
                          translation *result, error *err);

/* Code for one tuner_value, even a known one. A slot among `locals` is the variable tuner_local_SLOT. */
bool translate_value(const family *family, const config *config, const expr *formula, slot_set locals, arena *arena,
                     const char **code, error *err);

#endif
