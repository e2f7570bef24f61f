/* A function's parameters as its source spells them, for drafting a manifest. The compiler checks the draft later. */
#ifndef KERNELS_SOURCE_PARAMETERS_H
#define KERNELS_SOURCE_PARAMETERS_H

#include "base/array.h"
#include "kernels/source/tokens.h"

typedef struct {
    cpp_token name; /* Empty if it has none. */
    char type[64];  /* Without qualifiers, scopes, template arguments and stars: "unsigned int", "typename". */
    int pointer_depth;
    bool is_const;           /* For a pointer: what it points to is. */
    cpp_token default_value; /* If that is one token; else empty. */
} declared_parameter;

typedef ARRAY(declared_parameter) parameter_list;

/* `opening` is the ( of a function's parameters or the < of a template's, or else empty. Free the items. */
bool parameters_read(cpp_token opening, parameter_list *result, error *err);

/* A parameter without a name, whose type has this spelling. */
declared_parameter parameter_of_type(const char *spelling, size_t length);

#endif
