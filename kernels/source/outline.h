/*
 * Where a C++ file defines its constants and functions. This follows brackets and nothing more: it expands no macro,
 * and takes every branch of an #if. It says where to put a value, and what to offer in a draft; whether the code is
 * right is left to the compiler.
 */
#ifndef KERNELS_SOURCE_OUTLINE_H
#define KERNELS_SOURCE_OUTLINE_H

#include "base/arena.h"
#include "base/array.h"
#include "kernels/source/tokens.h"

typedef enum {
    CONSTANT_MACRO,    /* #define N 4 */
    CONSTANT_VARIABLE, /* constexpr int N = 4;  static const int N{4};  enum { N = 4 };  auto n = Int<4>{}; */
    CONSTANT_TYPE      /* using T = float;  typedef float T; */
} constant_kind;

typedef struct {
    constant_kind kind;
    cpp_token name;
    const char *scope; /* The namespaces, classes and function around it: "", or "tiles::launch::". */
    const char *value; /* Points into the file. */
    size_t value_length;
    bool is_conditional; /* Under an #if that is not an include guard. */
    cpp_token when;      /* The macro that the innermost such #if asks to be defined, or an empty token. */
    cpp_token unless;    /* Likewise for an #ifndef. */
} constant_definition;

typedef struct {
    cpp_token name; /* Empty for an operator, and for a template's specialisation. */
    const char *scope;
    const char *start;          /* Of its specifiers: after any `template <...>` or `extern "C"`. */
    const char *declarator;     /* Where its name starts, with the scopes of `void a::b::f()`. */
    cpp_token template_opening; /* The < of its template parameters, or an empty token. */
    cpp_token opening;          /* The ( of its parameters. */
    cpp_token body;             /* The { of its body. */
    bool is_kernel;
    bool has_execution_space; /* __global__, __device__ or __host__. */
    bool launches;            /* Its body has a <<<launch>>>. */
} function_definition;

typedef struct {
    arena memory;
    ARRAY(constant_definition) constants;
    ARRAY(function_definition) functions;
} outline;

/* The result points into the content. Free it even on failure. */
bool outline_read(const char *content, outline *result, error *err);
void outline_free(outline *outline);

#endif
