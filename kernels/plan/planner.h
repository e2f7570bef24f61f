/*
 * Evaluates a manifest's steps to a plan: a flat list, with every size and argument known. It needs no GPU.
 * This is pasted into exported .cu files; see api/export/cuda/parts/runtime.cuh.
 */
#ifndef KERNELS_PLAN_PLANNER_H
#define KERNELS_PLAN_PLANNER_H

#include "base/array.h"
#include "kernels/model/step.h"

enum {
    PLAN_MAX_BUFFERS = 64,
    PLAN_MAX_STEPS = 1 << 16,
    PLAN_MAX_KERNELS = 1024,
    PLAN_MAX_KERNEL_NAME = 1024,
    PLAN_MAX_MIB = 128,             /* Of arguments, names and options. */
    PLAN_MAX_ARGUMENT_BYTES = 8192, /* Of one launch, each argument starting at a multiple of 16. */
    PLAN_TENSOR_MAP_BYTES = 128,
    PLAN_SCRATCH_ALIGNMENT = 256
};
#define PLAN_MAX_BUFFER_BYTES ((int64_t)1 << 44)

typedef enum {
    BUFFER_OPERAND, /* The caller passes it. */
    BUFFER_SCRATCH,
    BUFFER_ZEROED_SCRATCH,
    BUFFER_FOR_CHECKS
} buffer_use;

typedef struct {
    const char *name;
    buffer_use use;
    const expr *type; /* NULL for a buffer that this plan does without. */
    expr_list extents;
    size_t alignment;
} buffer_spec;

/* All that a plan is evaluated from, but the values of the names in its expressions. */
typedef struct {
    buffer_spec buffers[PLAN_MAX_BUFFERS];
    size_t buffer_count;
    const char *const *options;
    size_t option_count;
    const macro *macros;
    size_t macro_count;
    step_list steps;
    int rank;
    int world;
} plan_spec;

typedef struct {
    const char *name;
    buffer_use use;
    element_type type;
    size_t count;
    size_t bytes;
    size_t alignment;      /* What the manifest promises its kernels: at least the element's size. */
    size_t scratch_offset; /* Of scratch, in the plan's one block of it. */
} plan_buffer;

/* One instantiation of one kernel or launcher: the unit of compiling and caching. */
typedef struct {
    const struct source *source;
    const char *name; /* "scan<256, 4>" */
    const char *const *options;
    size_t option_count;
    size_t macro_count; /* The last of the options. */
    bool is_launcher;
} plan_kernel;

typedef struct {
    size_t buffer;
    size_t offset_bytes;
} plan_pointer;

/* In elements, from the innermost out. */
typedef struct {
    size_t rank;
    int64_t extents[TENSOR_MAX_RANK];
    int64_t strides[TENSOR_MAX_RANK];
    int64_t box[TENSOR_MAX_RANK];
    int64_t swizzle_bytes;
} plan_tensor;

typedef struct plan_argument {
    argument_kind kind;
    plan_pointer pointer;
    element_type type;
    const expr *formula; /* Of a scalar or a bool. */
    value scalar;
    uint64_t bits; /* Of the scalar as a `type`. Hosts and GPUs are little-endian, so a narrow one is its start. */
    const plan_tensor *tensor;
    const struct plan_argument *members;
    size_t member_count;

    size_t bytes;
    size_t alignment;
    size_t offset; /* In its struct, or among the launch's arguments. */
} plan_argument;

/* A copy to a `__constant__` variable of the launch's kernel, queued just before the launch. */
typedef struct {
    const char *variable; /* As the source spells it: "filters::taps". */
    plan_pointer from;
    size_t bytes;
} plan_constant;

typedef struct {
    size_t kernel;
    int64_t grid[3];
    int64_t block[3];
    int64_t cluster[3];
    int64_t options[LAUNCH_OPTION_COUNT];
    const plan_argument *arguments;
    size_t argument_count;
    const plan_constant *constants;
    size_t constant_count;
} plan_launch;

typedef struct {
    collective_kind kind;
    element_type type;
    enum reduction reduction;
    int root;
    const size_t *counts; /* Elements, by rank. They differ only in an all-gather. */
} plan_collective;

static inline bool collective_reduces(const plan_collective *collective) {
    return collective->kind == COLLECTIVE_ALL_REDUCE || collective->kind == COLLECTIVE_REDUCE_SCATTER;
}

static inline bool collective_is_even(const plan_collective *collective, int world) {
    bool even = true;
    for (int i = 1; i < world; i++) {
        even &= collective->counts[i] == collective->counts[0];
    }
    return even;
}

typedef struct {
    step_kind kind;    /* Any but a group or a loop. */
    const char *place; /* In the manifest. */
    int lane;
    size_t waits[STEP_MAX_AFTER]; /* Earlier steps, of other lanes. */
    size_t wait_count;
    bool awaited;

    plan_launch launch;
    plan_collective collective;
    plan_pointer from;
    plan_pointer to;
    size_t bytes;
    uint8_t byte;
} plan_step;

typedef struct plan {
    arena memory;
    const struct family *family;           /* NULL in an exported file. */
    plan_buffer buffers[PLAN_MAX_BUFFERS]; /* In the manifest's order. */
    size_t buffer_count;
    size_t scratch_bytes;
    size_t zeroed_bytes; /* At the front of the scratch. */

    const char **options; /* The compiler's, with the macros. A kernel shares them unless its step has macros. */
    size_t option_count;
    size_t macro_count;
    ARRAY(plan_kernel) kernels; /* Distinct. */
    ARRAY(plan_step) steps;

    int rank;
    int world;
    bool communicates; /* It has a collective. */
    nccl_settings nccl;
} plan;

/* The plan borrows strings and sources from the spec. */
plan *plan_evaluate(const plan_spec *spec, bindings *names, error *err);
void plan_free(plan *plan);

/* Such a plan has written to no buffer when the driver declines it. */
static inline bool plan_is_one_launch(const plan *plan) {
    return plan->steps.count == 1 && plan->steps.items[0].kind == STEP_LAUNCH;
}

static inline int64_t extents_volume(const int64_t extents[3]) {
    return extents[0] * extents[1] * extents[2];
}

#endif
