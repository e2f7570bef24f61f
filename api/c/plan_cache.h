/* Every plan that has been prepared, by context. Threads may share it; one at a time prepares. */
#ifndef API_C_PLAN_CACHE_H
#define API_C_PLAN_CACHE_H

#include "api/c/prepared.h"

typedef struct plan_cache plan_cache;

/* The driver and NVRTC are loaded with the first plan. */
plan_cache *plan_cache_create(error *err);
void plan_cache_free(plan_cache *cache);

tuner_plan *plan_cache_get(plan_cache *cache, const request *request, error *err);

#endif
