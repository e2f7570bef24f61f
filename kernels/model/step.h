/* A step as the manifest gives it, before any expression is evaluated. A NULL expression stands for the default. */
#ifndef KERNELS_MODEL_STEP_H
#define KERNELS_MODEL_STEP_H

#include "kernels/model/family.h"

enum {
    STEP_MAX_LANES = 8,
    STEP_MAX_AFTER = 8,
    STEP_MAX_ARGUMENTS = 64,
    STEP_MAX_CONSTANTS = 16,
    TENSOR_MAX_RANK = 5
};

typedef enum {
    STEP_LAUNCH,
    STEP_MEMSET,
    STEP_COPY,
    STEP_COLLECTIVE,
    STEP_GROUP,
    STEP_LOOP
} step_kind;
typedef enum {
    ARGUMENT_POINTER,
    ARGUMENT_SCALAR,
    ARGUMENT_BOOL,
    ARGUMENT_TENSOR_MAP
} argument_kind;

typedef struct {
    const expr **items;
    size_t count;
} expr_list;

typedef struct {
    size_t buffer;
    const expr *offset;
} step_pointer;

typedef struct {
    argument_kind kind;
    step_pointer pointer; /* Of a tensor map too. */
    element_type type;
    const expr *scalar;
    expr_list extents;
    expr_list strides;
    expr_list box;
    const expr *swizzle;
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

typedef struct {
    const source *source;
    const name_piece *name;
    expr_list grid;
    expr_list block;
    expr_list cluster;
    const expr *shared;
    const expr *cooperative;
    const expr *persistent;
    const expr *early;
    const expr *urgent;
    step_argument *arguments;
    size_t argument_count;
    step_constant *constants;
    size_t constant_count;
} step_launch;

typedef struct {
    collective_kind kind;
    reduction reduction;
    const expr *counts;
    const expr *root;
} step_collective;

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
