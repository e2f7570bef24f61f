/* Which stored winner of a family a person means, in the words that they typed. */
#ifndef API_WINNERS_SELECTOR_H
#define API_WINNERS_SELECTOR_H

#include "db/store/store.h"
#include "kernels/model/problem.h"
#include "kernels/model/trial.h"

typedef struct {
    const char *shape; /* NULL where none was given. */
    const char *gpu;   /* Whole or abbreviated. NULL means the only stored model. */
    bool whole_name;   /* It came from a driver, so it is no abbreviation. */
    int sm_count;      /* 0 for any. */
    l2_state l2;
    interconnect link; /* INTERCONNECT_NONE for the winner that answers by default. */
} winner_selector;

/* An error names "gpu" as its field. With no name and several stored models, it is ERROR_USAGE. */
bool selector_find_gpu(store *store, const winner_selector *selector, gpu_model *result, error *err);

/* Without a shape, every dimension must have a default. */
bool selector_parse_shape(const family *family, const winner_selector *selector, shape *result, error *err);

/* "nvlink", "pcie", "host" or "unknown". NULL gives INTERCONNECT_NONE. */
bool selector_parse_link(const char *typed, interconnect *result, error *err);

#endif
