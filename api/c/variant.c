#include "api/c/variant.h"

#include <stdlib.h>

#include "api/c/arguments.h"
#include "api/c/scratch.h"
#include "kernels/compile/parallel.h"

/* Freeing memory and unloading modules wait for the work that still uses them. */
static void unload(variant *variant) {
    workspaces_free(variant->workspaces);
    executable_free(variant->executable);
    variant->workspaces = NULL;
    variant->executable = NULL;
}

/* One at least, so that plans without kernels count too. */
static size_t module_count(const variant *variant) {
    const loaded_plan *loaded = executable_loaded(variant->executable);
    size_t count = 0;
    for (size_t i = 0; i < variant->plan->kernels.count; i++) {
        count += loaded->launchers[i].code ? MODULES_PER_LAUNCHER : 1;
    }
    return count > 0 ? count : 1;
}

/* It does not wait for the variant's lock, whose holder may be waiting for the context's. */
static bool unload_if_idle(variant *variant) {
    if (pthread_rwlock_trywrlock(&variant->lock) != 0) {
        return false;
    }
    bool is_idle = !variant->stays_loaded && workspaces_are_idle(variant->workspaces);
    if (is_idle) {
        variant->context->module_count -= module_count(variant);
        unload(variant);
    }
    pthread_rwlock_unlock(&variant->lock);
    return is_idle;
}

static void move_oldest_to_front(variant **variants, size_t count) {
    size_t oldest = 0;
    for (size_t i = 1; i < count; i++) {
        oldest = variants[i]->last_use < variants[oldest]->last_use ? i : oldest;
    }
    variant *moved = variants[oldest];
    variants[oldest] = variants[0];
    variants[0] = moved;
}

/* The context is locked. */
static void unload_oldest(context *context, size_t scratch_bytes) {
    variant **loaded = context->loaded.items;
    for (size_t passed = 0; passed < context->loaded.count;) {
        bool has_too_many = context->module_count > CONTEXT_MAX_MODULES;
        if (!has_too_many && (scratch_bytes == 0 || scratch_fits_budget(context, scratch_bytes))) {
            return;
        }

        move_oldest_to_front(loaded + passed, context->loaded.count - passed);
        if ((has_too_many || loaded[passed]->plan->scratch_bytes > 0) && unload_if_idle(loaded[passed])) {
            loaded[passed] = loaded[--context->loaded.count];
        } else {
            passed++;
        }
    }
}

void variants_make_room(context *context, size_t scratch_bytes) {
    pthread_mutex_lock(&context->lock);
    unload_oldest(context, scratch_bytes);
    pthread_mutex_unlock(&context->lock);
}

static bool add_to_context(variant *variant, error *err) {
    context *context = variant->context;
    variant->last_use = ++context->load_count;

    pthread_mutex_lock(&context->lock);
    bool ok = array_push(&context->loaded, variant, err);
    context->module_count += ok ? module_count(variant) : 0;
    unload_oldest(context, 0);
    pthread_mutex_unlock(&context->lock);
    return ok;
}

/*
 * A tuner.Kernel runs before anything has checked it. Other families have `tuner check`, and may pass one type's bits
 * as another's on purpose.
 */
static bool has_unchecked_arguments(const variant *variant) {
    return !variant->is_winner && variant->plan->family->external_reference;
}

static bool load(variant *variant, error *err) {
    context *context = variant->context;
    const plan *plan = variant->plan;
    const gpu_model *gpu = &context->device.environment.gpu;
    TRY(plan_check_limits(plan, gpu, err)); /* Loading checks them too, but only after seconds of compiling. */
    TRY(compile_plan(context->compiler, plan, gpu->compute_capability, err));
    TRY(!has_unchecked_arguments(variant) || arguments_check(context->compiler, plan, gpu->compute_capability, err));
    TRY(variant->executable = executable_load(&context->device, context->compiler, plan, err));
    TRY(variant->workspaces = workspaces_create(context, variant->executable, err));

    variant->runs_as_graph = graph_suits(plan);
    variant->is_stateless =
        !variant->runs_as_graph && plan->scratch_bytes == 0 && executable_is_stateless(variant->executable);
    return add_to_context(variant, err);
}

bool variant_hold(variant *variant, context_scope *scope, error *err) {
    pthread_rwlock_rdlock(&variant->lock);
    while (!variant->executable) {
        pthread_rwlock_unlock(&variant->lock);
        TRY(context_allow_allocation(scope, err));

        pthread_rwlock_wrlock(&variant->lock);
        bool is_loaded = variant->executable || load(variant, err);
        if (!is_loaded) {
            unload(variant);
        }
        pthread_rwlock_unlock(&variant->lock);

        TRY(is_loaded);
        pthread_rwlock_rdlock(&variant->lock);
    }
    atomic_store_explicit(&variant->last_use, variant->context->load_count, memory_order_relaxed);
    return true;
}

void variant_release(variant *variant) {
    pthread_rwlock_unlock(&variant->lock);
}

void variant_free(variant *variant) {
    context *context = variant->context;
    pthread_mutex_lock(&context->lock);
    for (size_t i = 0; variant->executable && i < context->loaded.count; i++) {
        if (context->loaded.items[i] == variant) {
            context->loaded.items[i] = context->loaded.items[--context->loaded.count];
            context->module_count -= module_count(variant);
        }
    }
    pthread_mutex_unlock(&context->lock);

    unload(variant);
    plan_free(variant->plan);
    free(variant);
}
