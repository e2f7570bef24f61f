#include "api/c/plan_cache.h"

#include <stdlib.h>

#include "kernels/model/shape.h"

/* A context with its plans. */
typedef struct site {
    context context;
    ARRAY(tuner_plan *) plans;
    struct site *next;
} site;

struct plan_cache {
    pthread_mutex_t lock;
    bool started;
    cuda_driver cuda;
    compiler compiler;
    site *sites;
};

plan_cache *plan_cache_create(error *err) {
    plan_cache *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (plan_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return result;
}

static void site_free(site *site) {
    visit visit;
    error ignored;
    if (visit_begin(&site->context, &visit, &ignored)) {
        site->context.device.cuda.cuCtxSynchronize();
    }
    for (size_t i = 0; i < site->plans.count; i++) {
        prepared_free(site->plans.items[i]);
    }
    visit_end(&visit);

    context_release(&site->context);
    free(site->plans.items);
    free(site);
}

void plan_cache_free(plan_cache *cache) {
    if (!cache) {
        return;
    }
    for (site *next = NULL; cache->sites; cache->sites = next) {
        next = cache->sites->next;
        site_free(cache->sites);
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

static site *find_site(plan_cache *cache, int ordinal, error *err) {
    context wanted;
    bool ok = context_identify(&cache->cuda, ordinal, &wanted, err);
    site *found = ok ? cache->sites : NULL;
    while (found && found->context.id != wanted.id) {
        found = found->next;
    }

    if (ok && !found && context_complete(&wanted, err) &&
        ((found = malloc(sizeof *found)) || error_out_of_memory(err))) {
        *found = (site){.context = wanted, .next = cache->sites};
        cache->sites = found;
    } else {
        context_release(&wanted);
    }
    return found;
}

static tuner_plan *find_or_load(site *site, const compiler *compiler, request *request, error *err) {
    for (size_t i = 0; i < site->plans.count; i++) {
        tuner_plan *known = site->plans.items[i];
        if (known->family == request->index->family && rank_binding_equal(&known->binding, &request->binding) &&
            known->l2 == request->query.l2 && shape_equal(&known->problem.shape, &request->query.shape)) {
            return known;
        }
    }

    request_set_gpu(request, &site->context.device.environment.gpu);
    visit visit;
    tuner_plan *loaded = NULL;
    bool ok = visit_begin(&site->context, &visit, err) && visit_relax(&visit, err) &&
              (loaded = prepared_load(&site->context, compiler, request, err)) && array_push(&site->plans, loaded, err);
    if (!ok) {
        prepared_free(loaded);
    }
    visit_end(&visit);
    return ok ? loaded : NULL;
}

tuner_plan *plan_cache_get(plan_cache *cache, request *request, error *err) {
    if (request_describes_gpu(request)) {
        error_set(err, ERROR_INVALID,
                  "a plan is for a GPU at hand, so its only options are device and l2, rank and counts");
        return NULL;
    }

    pthread_mutex_lock(&cache->lock);
    site *site = start(cache, err) ? find_site(cache, request->device, err) : NULL;
    tuner_plan *found = site ? find_or_load(site, &cache->compiler, request, err) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return found;
}
