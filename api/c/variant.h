/*
 * One answer of the lookup, for one tuner_plan. It is loaded on the GPU when a call needs it. A context with too many
 * modules unloads the variants that were used longest ago, unless a call or a graph still holds them.
 */
#ifndef API_C_VARIANT_H
#define API_C_VARIANT_H

#include "api/c/workspace.h"

enum {
    CONTEXT_MAX_MODULES = 4096,
    MODULES_PER_LAUNCHER = 32 /* It holds a whole program, with a file descriptor and libraries' handles. */
};

typedef struct variant {
    context *context;
    config config;
    bool is_winner;                          /* Or else the default. */
    uint16_t alignments[FAMILY_MAX_BUFFERS]; /* Bytes that it needs, by buffer. */
    plan *plan;                              /* NULL if it has none at this shape. */
    atomic_bool is_unusable;                 /* It has no plan, or one that this GPU cannot launch. */
    _Atomic(struct variant *) next;          /* The answer after it, once that has been looked up. */

    pthread_rwlock_t lock; /* Calls read what follows, and loading and unloading write it. */
    atomic_size_t last_use;
    executable *executable; /* NULL while it is not loaded. */
    workspaces *workspaces;
    bool runs_as_graph; /* Unless the caller is capturing. */
    bool is_stateless;  /* Calls with the manifest's scalars then need no workspace. */

    /* Its one launch was captured with no workspace. Learning when the graph ends would slow each replay. */
    atomic_bool stays_loaded;
} variant;

/* Loads it if need be, and keeps it so until it is released. */
bool variant_hold(variant *variant, context_scope *scope, error *err);
void variant_release(variant *variant);

/* Unloads idle variants until this much more scratch fits the context's budget, or none that has any is left. */
void variants_make_room(context *context, size_t scratch_bytes);

void variant_free(variant *variant);

#endif
