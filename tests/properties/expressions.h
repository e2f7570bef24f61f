/* Random expressions, over the whole of the language that docs/manifest.md defines. */
#ifndef TESTS_PROPERTIES_EXPRESSIONS_H
#define TESTS_PROPERTIES_EXPRESSIONS_H

#include "tests/properties/property.h"

typedef struct {
    const char *const *numbers; /* The names that hold numbers. */
    size_t number_count;
    const char *word; /* A name that holds 'row' or 'column', or NULL. */
    bool bare;        /* Leaves out many parentheses: precedence then decides, and the syntax may be wrong. */
    bool fixed_lists; /* No list's length depends on a name, so a header can say it. */
} vocabulary;

/* Its value is meant to be a number or a truth value, though it may well have none. */
const char *draw_expression(rng *rng, const vocabulary *vocabulary, int depth);

#endif
