/* The pieces of C code that translate.c puts together. For that file alone. */
#ifndef API_EXPORT_HEADER_TERM_H
#define API_EXPORT_HEADER_TERM_H

#include "api/export/header/translate.h"
#include "base/chars.h"

/* Lists are written out, as nested calls, and compilers follow only so many. */
enum {
    MAX_ITEMS = 4096,
    MAX_CHAIN = 128,
    MAX_CODE_BYTES = 1 << 24,
    MAX_STEPS = 1 << 20
};

_Static_assert(EXPR_MAX_LIST == 1048576, "tuner_in_range of arithmetic.h has this limit too");

/* What an expression comes to: C code for one value, or a list of terms, which may depend on a condition. */
typedef struct term {
    enum {
        TERM_SCALAR,
        TERM_LIST,
        TERM_EITHER
    } kind;
    const char *code;          /* Of the scalar, or of the condition. */
    const struct term **items; /* Of the list, or the two outcomes. */
    size_t count;
    const value *known; /* When it is the same for every query. */
    bool is_filtered;   /* An item that a filter may drop. */
} term;

/* A failure is remembered, and yields term_invalid, so that terms combine without checks. */
typedef struct {
    const family *family;
    bindings bindings;
    slot_set unknown;
    const term *variables[EXPR_SLOT_COUNT]; /* Of the comprehensions under way. */
    arena *arena;
    translation_block *block;
    size_t code_bytes;
    size_t steps;
    bool failed;
    error *err;
} translator;

extern const term term_invalid;

const term *term_refuse(translator *translator, const char *reason);
const term *term_keep(translator *translator, term made);

/* Releases the text. */
const term *term_scalar(translator *translator, text *code, const value *known);

/* tuner_FUNCTION(operands...) */
const term *term_call(translator *translator, const char *function, const term *const *operands, size_t count);

const term **term_new_items(translator *translator, size_t count);
const term *term_list(translator *translator, const term **items, size_t count);
const term *term_constant(translator *translator, value known);
const term *term_integer(translator *translator, size_t number);

#define CALL(translator, function, ...)                                                                                \
    term_call(translator, function, (const term *[]){__VA_ARGS__}, COUNT_OF(((const term *[]){__VA_ARGS__})))

#endif
