/*
 * run_once FAMILY SHAPE CONFIG: one run of one variant, for compute-sanitizer to watch. It does without CUPTI, which
 * cannot share a process with the sanitizer, and without guard bands, which would hide a stray access from it.
 */
#include <stdio.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/runtime/executable.h"
#include "tuner/measure/probes.h"

static bool make_buffers(const device *device, const probes *probes, const plan *plan, CUdeviceptr *addresses,
                         error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < plan->family->buffer_count; i++) {
        const plan_buffer *sized = &plan->buffers[i];
        device_array array = {.type = sized->type, .count = sized->count};
        ok = device_allocate(device, sized->bytes, &array.address, err) &&
             (buffer_is_read(&plan->family->buffers[i]) ? probe_fill(probes, array, (fill){0}, i, err)
                                                        : device_set(device, array.address, 0, sized->bytes, err));
        addresses[i] = array.address;
    }
    return ok;
}

static bool run(const device *device, const compiler *compiler, const plan *plan, error *err) {
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS] = {0};
    probes *probes = probes_load(device, compiler, err);
    executable *loaded = probes ? executable_load(device, compiler, plan, err) : NULL;
    bool ok = loaded && make_buffers(device, probes, plan, addresses, err) &&
              executable_enqueue(loaded, addresses, device->stream, err) && device_wait(device, err);

    for (size_t i = 0; ok && i < plan->kernels.count; i++) {
        printf("ran %s\n", plan->kernels.items[i].name);
    }
    for (size_t i = 0; i < plan->family->buffer_count; i++) {
        device_free(device, addresses[i]);
    }
    executable_free(loaded);
    probes_free(probes);
    return ok;
}

static plan *build(problem *problem, const char *typed_shape, const char *typed_config, error *err) {
    config config;
    TRY_OR(shape_parse(problem->family, typed_shape, &problem->shape, err), return NULL);
    TRY_OR(config_parse_for(problem, typed_config, &config, err), return NULL);
    TRY_OR(problem_allows(problem, &config, err), return NULL);
    return plan_build(problem, &config, &problem->family->steps, err);
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: run_once FAMILY SHAPE CONFIG\n", stderr);
        return 2;
    }

    error err;
    device device = {0};
    compiler compiler = {0};
    family *family = catalog_open(argv[1], &err);
    bool ok = family && compiler_open(&compiler, &err) && device_open(0, &device, &err);

    problem problem = {.family = family, .gpu = device.environment.gpu};
    plan *plan = ok ? build(&problem, argv[2], argv[3], &err) : NULL;
    ok = plan && run(&device, &compiler, plan, &err);
    if (!ok) {
        fprintf(stderr, "run_once: %s\n", err.message);
    }

    plan_free(plan);
    device_close(&device);
    compiler_close(&compiler);
    family_free(family);
    return !ok;
}
