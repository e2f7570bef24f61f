/* A question to the lookup, and its fields as people type them. */
#ifndef DB_LOOKUP_QUERY_H
#define DB_LOOKUP_QUERY_H

#include "db/lookup/rule.h"
#include "kernels/model/trial.h"

enum {
    QUERY_MAX_COUNT = 999999999
};

typedef struct {
    tuner_gpu gpu; /* The name may be abbreviated. With neither name nor capability, the only stored model is meant. */
    bool whole_name; /* It came from a driver, so it is no abbreviation. */
    shape shape;
    l2_state l2;
    interconnect interconnect; /* INTERCONNECT_NONE for the strongest that has a winner. */
    tuner_needs needs;
    int alignment;        /* Bytes, of every buffer, in place of needs.alignments; or 0. */
    const char *revision; /* For whoever chooses the index: the start of its id, or NULL. */
} query;

/*
 * Sets the member of the query that `name` stands for: gpu, whole_name, cc, sm_count, shared_memory_limit, l2,
 * interconnect, alignment or revision. It borrows the text.
 */
bool query_has_field(const char *name);
bool query_set_field(query *query, const char *name, const char *typed, error *err);

/* Whether the query names no revision, or this one. Pass the current one. */
bool query_fits_revision(const query *query, const family *current);

/* Reads "nvlink", "pcie", "host" or "unknown". */
bool query_parse_interconnect(const char *typed, interconnect *result, error *err);

#endif
