#include "tuner/library/preparation.h"

#include <stdlib.h>

#include "kernels/model/shape.h"

/* A context with its plans. */
typedef struct site {
    context context;
    ARRAY(tuner_plan *) plans;
    struct site *next;
} site;

struct preparations {
    pthread_mutex_t lock;
    bool started;
    cuda_driver cuda;
    compiler compiler;
    site *sites;
};

preparations *preparations_create(error *err) {
    preparations *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (preparations){.lock = PTHREAD_MUTEX_INITIALIZER};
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

void preparations_free(preparations *preparations) {
    if (!preparations) {
        return;
    }
    for (site *next = NULL; preparations->sites; preparations->sites = next) {
        next = preparations->sites->next;
        site_free(preparations->sites);
    }
    compiler_close(&preparations->compiler);
    free(preparations);
}

static bool start(preparations *preparations, error *err) {
    if (!preparations->started) {
        compiler_close(&preparations->compiler);
        preparations->started = cuda_open(&preparations->cuda, err) && compiler_open(&preparations->compiler, err) &&
                                nvrtc_suits_driver(preparations->compiler.nvrtc, err);
    }
    return preparations->started;
}

static site *find_site(preparations *preparations, int ordinal, error *err) {
    context wanted;
    bool ok = context_identify(&preparations->cuda, ordinal, &wanted, err);
    site *found = ok ? preparations->sites : NULL;
    while (found && found->context.id != wanted.id) {
        found = found->next;
    }

    if (ok && !found && context_complete(&wanted, err) &&
        ((found = malloc(sizeof *found)) || error_out_of_memory(err))) {
        *found = (site){.context = wanted, .next = preparations->sites};
        preparations->sites = found;
    } else {
        context_release(&wanted);
    }
    return found;
}

static tuner_plan *find_or_load(site *site, const compiler *compiler, request *request, error *err) {
    for (size_t i = 0; i < site->plans.count; i++) {
        tuner_plan *known = site->plans.items[i];
        if (known->family == request->standings->family && membership_equal(&known->membership, &request->membership) &&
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

tuner_plan *preparations_get(preparations *preparations, request *request, error *err) {
    if (request_describes_gpu(request)) {
        error_set(err, ERROR_INVALID,
                  "a plan is for a GPU at hand, so its only options are device and l2, rank and counts");
        return NULL;
    }

    pthread_mutex_lock(&preparations->lock);
    site *site = start(preparations, err) ? find_site(preparations, request->device, err) : NULL;
    tuner_plan *found = site ? find_or_load(site, &preparations->compiler, request, err) : NULL;
    pthread_mutex_unlock(&preparations->lock);
    return found;
}
