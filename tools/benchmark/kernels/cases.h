/*
 * What to time for one family on one GPU, and how it came out: the stored winner of each of the manifest's shapes, and
 * the configurations that someone who may pick only one for all shapes would consider.
 */
#ifndef TOOLS_BENCHMARK_KERNELS_CASES_H
#define TOOLS_BENCHMARK_KERNELS_CASES_H

#include "base/array.h"
#include "db/store/store.h"
#include "kernels/model/problem.h"
#include "tools/benchmark/kernels/peer.h"

enum {
    MAX_CONFIGS = 64
};

/* One shape. The times are 0 until it is run, and stay 0 for a configuration or a peer that is not run here. */
typedef struct {
    problem problem;
    size_t winner; /* Among the configurations. */
    size_t by_default;
    double stored_us;

    double alone_us; /* The winner's, before any peer has run. */
    double weight;
    double config_us[MAX_CONFIGS];
    double peer_us[MAX_PEERS];
    bool disturbed;
} benchmark_case;

typedef struct {
    const family *family;
    ARRAY(benchmark_case) list; /* Shapes with no winner have none. */

    /* Distinct: the winners, the defaults, and the best over all shapes by the stored trials. */
    config configs[MAX_CONFIGS];
    size_t config_count;
    size_t compromise; /* The last of those, or MAX_CONFIGS. */
} benchmark_cases;

/* With no winner at all, it is ERROR_NOT_FOUND. Free the result even on failure. */
bool benchmark_cases_load(store *store, const family *family, const gpu_model *gpu, benchmark_cases *result,
                          error *err);
void benchmark_cases_free(benchmark_cases *cases);

/* A case runs its winner and its default. One that has weight also runs the winners of the others that do. */
bool benchmark_cases_compares(const benchmark_cases *cases, const benchmark_case *item, size_t position);

/* In every case that has weight. */
bool benchmark_cases_ran_everywhere(const benchmark_cases *cases, size_t position);

/* The configuration with the least weighted geometric mean among those that ran everywhere, or -1. */
int benchmark_cases_best_single(const benchmark_cases *cases);

#endif
