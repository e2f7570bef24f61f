#include "api/c/plan_cache.h"

#include <stdlib.h>

#include "base/map.h"

typedef struct context_plans {
    context context;
    map plans; /* By plan_key. */
    struct context_plans *next;
} context_plans;

/* It has no padding, so equal keys have equal bytes. */
typedef struct {
    const cached_family *family;
    shape shape;
    int64_t l2;
    int64_t interconnect;
    int64_t alignment;
    rank_binding binding;
} plan_key;

struct plan_cache {
    pthread_mutex_t lock;
    bool started;
    cuda_driver cuda;
    compiler compiler;
    context_plans *contexts;
};

plan_cache *plan_cache_create(error *err) {
    plan_cache *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (plan_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return result;
}

static void context_plans_free(context_plans *freed) {
    context_scope scope;
    error ignored;
    if (context_enter(&freed->context, &scope, &ignored)) {
        scope.cuda->cuCtxSynchronize();
    }
    for (map_entry *at = freed->plans.entries; at; at = map_next(at)) {
        prepared_free(map_value(at));
    }
    context_leave(&scope);

    context_release(&freed->context);
    map_free(&freed->plans);
    free(freed);
}

void plan_cache_free(plan_cache *cache) {
    if (!cache) {
        return;
    }
    for (context_plans *next = NULL; cache->contexts; cache->contexts = next) {
        next = cache->contexts->next;
        context_plans_free(cache->contexts);
    }
    compiler_close(&cache->compiler);
    free(cache);
}

static bool start(plan_cache *cache, error *err) {
    if (!cache->started) {
        compiler_close(&cache->compiler);
        cache->started = cuda_open(&cache->cuda, err) && compiler_open_for_library(&cache->compiler, err) &&
                         nvrtc_suits_driver(cache->compiler.nvrtc, err);
    }
    return cache->started;
}

static context_plans *add_context(plan_cache *cache, context *wanted, error *err) {
    TRY_OR(context_complete(wanted, err), return NULL);
    context_plans *added = malloc(sizeof *added);
    TRY_OR(added || error_out_of_memory(err), return NULL);

    wanted->compiler = &cache->compiler;
    *added = (context_plans){.context = *wanted, .next = cache->contexts};
    cache->contexts = added;
    return added;
}

static context_plans *find_context(plan_cache *cache, int ordinal, error *err) {
    context wanted;
    bool is_identified = context_identify(&cache->cuda, ordinal, &wanted, err);
    context_plans *found = is_identified ? cache->contexts : NULL;
    while (found && found->context.id != wanted.id) {
        found = found->next;
    }

    context_plans *added = is_identified && !found ? add_context(cache, &wanted, err) : NULL;
    if (!added) {
        context_release(&wanted);
    }
    return found ? found : added;
}

static tuner_plan *find_or_prepare(context_plans *known, const request *request, error *err) {
    const query *asked = &request->query;
    plan_key key = {request->family, asked->shape, asked->l2, asked->interconnect, asked->alignment, request->binding};
    tuner_plan *plan = map_get(&known->plans, &key, sizeof key);
    if (plan) {
        return plan;
    }

    context_scope scope;
    if (context_enter(&known->context, &scope, err) && context_allow_allocation(&scope, err)) {
        plan = prepared_create(&known->context, request, &scope, err);
    }
    if (plan && !map_put(&known->plans, &key, sizeof key, plan, err)) {
        prepared_free(plan);
        plan = NULL;
    }
    context_leave(&scope);
    return plan;
}

tuner_plan *plan_cache_get(plan_cache *cache, const request *request, error *err) {
    if (request_describes_gpu(request)) {
        error_set(err, ERROR_INVALID,
                  "a plan is for a GPU at hand, so its only options are device, l2, alignment, interconnect, rank and "
                  "counts");
        return NULL;
    }

    pthread_mutex_lock(&cache->lock);
    context_plans *known = start(cache, err) ? find_context(cache, request->device, err) : NULL;
    tuner_plan *found = known ? find_or_prepare(known, request, err) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return found;
}
