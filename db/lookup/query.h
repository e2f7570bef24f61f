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
} query;

/* Sets the member of the query that `name` stands for: gpu, whole_name, cc, sm_count, shared_memory_limit or l2. */
bool query_has_field(const char *name);
bool query_set_field(query *query, const char *name, const char *typed, error *err);

#endif
