/*
 * Splits a C++ file into its declarations at namespace scope. Like the outline, this follows brackets and expands no
 * macro. The braces of namespaces and of extern "C" belong to no declaration, and neither does a directive between two.
 */
#ifndef KERNELS_SOURCE_DECLARATIONS_H
#define KERNELS_SOURCE_DECLARATIONS_H

#include "base/array.h"
#include "kernels/source/tokens.h"

typedef enum {
    DECLARATION_VARIABLE,
    DECLARATION_CONSTANT, /* A variable or a function that is constexpr, or a variable that is const. */
    DECLARATION_FUNCTION,
    DECLARATION_TYPE,    /* Or an alias. */
    DECLARATION_NAMELESS /* An operator, `using namespace`, static_assert, or a macro that stands alone. */
} declaration_kind;

typedef struct {
    declaration_kind kind;
    cpp_token first;
    const char *end;
    size_t first_name; /* Its names, and at times some that it only uses, among the list's. */
    size_t name_count;
} declaration;

/* Start from {0}. It points into the contents. */
typedef struct {
    ARRAY(declaration) found;
    ARRAY(cpp_token) names;
} declaration_list;

/* Appends those of one file. */
bool declarations_read(const char *content, declaration_list *list, error *err);
void declarations_free(declaration_list *list);

#endif
