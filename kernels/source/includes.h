/* Where a line of C++ names a header. */
#ifndef KERNELS_SOURCE_INCLUDES_H
#define KERNELS_SOURCE_INCLUDES_H

#include <stdbool.h>
#include <stddef.h>

/* "name" or <name>. */
typedef struct {
    const char *start; /* After the quote or bracket. */
    size_t length;
    bool is_quoted;
} header_name;

/* What follows `#include` on the line, or NULL on any other line. */
const char *include_operand(const char *line);

/* Reads a name that opens at `at`, and closes on that line. */
bool header_name_read(const char *at, header_name *result);

/* Finds the next `__has_include(NAME)` from `at` to `end`. It stands from the result to *after; NULL if none does. */
const char *has_include_find(const char *at, const char *end, header_name *name, const char **after);

/* The headers that a macro is defined as. */
typedef struct {
    const char *macro;
    size_t macro_length;
    header_name first;
    size_t count; /* 2 stands for any number of different ones. */
} header_macro;

void header_macro_add_option(header_macro *search, const char *option);
void header_macro_add_file(header_macro *search, const char *content);

#endif
