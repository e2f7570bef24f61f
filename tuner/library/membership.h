/* A plan's place among the ranks of the caller's communicator. */
#ifndef TUNER_LIBRARY_MEMBERSHIP_H
#define TUNER_LIBRARY_MEMBERSHIP_H

#include "kernels/cuda/nccl.h"

/* The options `rank` and `counts`. Start from {0}. */
typedef struct {
    bool has_rank;
    int rank;
    size_t count_total; /* How many counts were given. */
    int64_t counts[FAMILY_MAX_RANKS];
} membership;

bool membership_has_option(const char *name);
bool membership_set_option(membership *membership, const char *name, const char *typed, error *err);
bool membership_equal(const membership *a, const membership *b);

/* The family as this member sees it, with the memory that its counts live in. It must not be moved. */
typedef struct {
    family family;
    value counts[FAMILY_MAX_RANKS];
} member_view;

bool membership_view(const membership *membership, const family *family, const shape *shape, member_view *result,
                     error *err);

/* Appends a member of a JSON object, with its comma: the rank, and the settings that the winner was tuned with. */
void membership_append_json(const plan *plan, text *out);

#endif
