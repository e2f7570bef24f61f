/* A step as the manifest gives it, before any expression is evaluated. A NULL expression stands for the default. */
#ifndef KERNELS_MODEL_STEP_H
#define KERNELS_MODEL_STEP_H

#include "kernels/expr/evaluate.h"
#include "kernels/model/collective.h"
#include "kernels/model/element.h"

enum {
    STEP_MAX_LANES = 8,
    STEP_MAX_IDS = 64,
    STEP_MAX_AFTER = 8,
    STEP_MAX_ARGUMENTS = 64,
    STEP_MAX_CONSTANTS = 16,
    STEP_MAX_MACROS = 256,
    TENSOR_MAX_RANK = 5
};

typedef enum {
    STEP_LAUNCH,
    STEP_MEMSET,
    STEP_COPY,
    STEP_COLLECTIVE,
    STEP_GROUP,
    STEP_LOOP,
    STEP_CALL /* Of a launcher: a host function that queues kernels. */
} step_kind;

typedef enum {
    ARGUMENT_POINTER,
    ARGUMENT_SCALAR,
    ARGUMENT_BOOL,
    ARGUMENT_TENSOR_MAP,
    ARGUMENT_STRUCT /* Also an array or a vector, by value. */
} argument_kind;

/*
 * A launch's options: the enumerator, the key in manifests, and whether it is a truth value or a number from 0. Each
 * is 0 by default. Reading, evaluating, fingerprints and exports follow this table; runtime/launch.c acts on them.
 */
#define LAUNCH_OPTIONS(X)                                                                                              \
    X(LAUNCH_SHARED, "shared", false)                                                                                  \
    X(LAUNCH_COOPERATIVE, "cooperative", true)                                                                         \
    X(LAUNCH_PERSISTENT, "persistent", true)                                                                           \
    X(LAUNCH_EARLY, "early", true)                                                                                     \
    X(LAUNCH_URGENT, "urgent", true)

#define LAUNCH_OPTION_ENUMERATOR(id, key, is_flag) id,
#define LAUNCH_OPTION_TRAITS(id, key, is_flag) {key, is_flag},
#define LAUNCH_OPTION_KEY(id, key, is_flag) " " key

enum {
    LAUNCH_OPTIONS(LAUNCH_OPTION_ENUMERATOR) LAUNCH_OPTION_COUNT
};

static const struct {
    const char *key;
    bool is_flag;
} launch_options[LAUNCH_OPTION_COUNT] = {LAUNCH_OPTIONS(LAUNCH_OPTION_TRAITS)};

typedef struct {
    const expr **items;
    size_t count;
} expr_list;

/* A constant of the sources, and its value. The compiler is told as -DNAME=VALUE; see source/constants.h. */
typedef struct {
    const char *name;
    const expr *value;
} macro;

typedef struct {
    size_t buffer;
    const expr *offset;
} step_pointer;

/* The members of a tensor map, each with its numbers in `values`. */
enum {
    TENSOR_EXTENTS,
    TENSOR_STRIDES,
    TENSOR_BOX,
    TENSOR_MEMBER_COUNT
};

/* Every kind uses some of these same fields, so exports carry an argument without knowing its kind. */
typedef struct step_argument {
    argument_kind kind;
    element_type type;
    step_pointer pointer;
    const expr *scalar; /* Of a tensor map, the swizzle; of a struct, the alignment that it asks for. */
    expr_list values;
    struct step_argument *members;
    size_t member_count;
} step_argument;

/* A kernel's name is a chain of these: text, then the value of a template argument, if any. */
typedef struct name_piece {
    const char *text;
    const expr *argument;
    const struct name_piece *next;
} name_piece;

/* Before the launch, the buffer from this pointer on is copied to a `__constant__` variable of the kernel's source. */
typedef struct {
    const char *variable;
    step_pointer from;
} step_constant;

/* A call has a source, a name, arguments and macros, and none of the rest. */
typedef struct {
    const struct source *source;
    const name_piece *name;
    expr_list grid;
    expr_list block;
    expr_list cluster;
    const expr *options[LAUNCH_OPTION_COUNT];
    step_argument *arguments;
    size_t argument_count;
    step_constant *constants;
    size_t constant_count;
    const macro *macros; /* Besides the family's, or in their place. */
    size_t macro_count;
} step_launch;

typedef struct {
    collective_kind kind;
    enum reduction reduction;
    const expr *counts;
    const expr *root;
} step_collective;

typedef struct {
    const struct step *items;
    size_t count;
} step_list;

typedef struct step {
    step_kind kind;
    const char *place; /* "family.json:14", for messages. */
    const expr *condition;
    const expr *lane;

    /* Ids are numbered from 1 within a plan. */
    size_t id;
    size_t after[STEP_MAX_AFTER];
    size_t after_count;

    step_launch launch;
    step_collective collective;

    /* A memset, a copy or a collective. */
    step_pointer from;
    step_pointer to;
    const expr *count;
    const expr *byte;

    /* A group or a loop. */
    step_list steps;
    const expr *turns;
    size_t variable_slot;
} step;

#endif
