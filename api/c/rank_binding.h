/* A plan's place among the ranks of the caller's communicator. */
#ifndef API_C_RANK_BINDING_H
#define API_C_RANK_BINDING_H

#include "kernels/runtime/nccl.h"

/* The options `rank` and `counts`. Start from {0}. Equal bindings have equal bytes. */
typedef struct {
    int has_rank;
    int rank;
    size_t count_total; /* How many counts were given. */
    int64_t counts[FAMILY_MAX_RANKS];
} rank_binding;

bool rank_binding_has_option(const char *name);
bool rank_binding_set_option(rank_binding *binding, const char *name, const char *typed, error *err);

/* The family as this rank sees it, with the memory that its counts live in. It must not be moved. */
typedef struct {
    family family;
    value counts[FAMILY_MAX_RANKS];
} rank_view;

bool rank_binding_view(const rank_binding *binding, const family *family, const shape *shape, rank_view *result,
                       error *err);

/* Appends a member of a JSON object, with its comma: the rank, and the settings that the winner was tuned with. */
void rank_binding_append_json(const plan *plan, text *out);

#endif
