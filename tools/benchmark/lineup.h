/*
 * What to time for one family on one GPU, and how it came out: the stored winner of each of the manifest's shapes, and
 * the configurations that someone who may pick only one for all shapes would consider.
 */
#ifndef TOOLS_BENCHMARK_LINEUP_H
#define TOOLS_BENCHMARK_LINEUP_H

#include "base/array.h"
#include "db/store/store.h"
#include "kernels/model/problem.h"
#include "tools/benchmark/peer.h"

enum {
    MAX_ENTRIES = 64
};

/* One shape. The times are 0 until it is run, and stay 0 for an entry that cannot run here. */
typedef struct {
    problem problem;
    size_t winner; /* Among the entries. */
    double stored_us;

    double alone_us; /* The winner's, before any peer has run. */
    double weight;
    double entry_us[MAX_ENTRIES];
    double peer_us[MAX_PEERS];
    bool disturbed;
} heat;

typedef struct {
    const family *family;
    ARRAY(heat) heats; /* Shapes with no winner have none. */

    /* Distinct: the winners, the default, and the best over all shapes by the stored trials. */
    config entries[MAX_ENTRIES];
    size_t entry_count;
} lineup;

/* With no winner at all, it is ERROR_NOT_FOUND. Free the result even on failure. */
bool lineup_load(store *store, const family *family, const gpu_model *gpu, lineup *result, error *err);
void lineup_free(lineup *lineup);

bool lineup_ran_everywhere(const lineup *lineup, size_t entry);

/* The entry with the least weighted geometric mean among those that ran in every heat, or -1. */
int lineup_best_single(const lineup *lineup);

#endif
