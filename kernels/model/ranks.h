/* Families that span GPUs. Every rank runs the same configuration, and evaluates it to a plan of its own. */
#ifndef KERNELS_MODEL_RANKS_H
#define KERNELS_MODEL_RANKS_H

#include "kernels/model/problem.h"

/* 1 for a family that has no ranks. */
int ranks_world(const family *family, const shape *shape);

/* A view of the family, in which expressions see this `rank`. It borrows all from the original, and is not freed. */
family family_at_rank(const family *original, int rank);

/* Fails unless `counts` is one number from 0 for each rank, and adds up to the manifest's total. */
bool ranks_check_counts(const problem *problem, error *err);

/* Visits the problem as each rank sees it, until one visit fails. What it is given lasts for that visit. */
typedef bool rank_visitor(const problem *at_rank, void *context, error *err);
bool ranks_visit(const problem *problem, rank_visitor *visit, void *context, error *err);

#endif
