/*
 * A manifest or a T1 file, and after a NUL the source k.cu, through to the space and the plans. What loads must load
 * again from its revision, and give the same fingerprint.
 */
#include "kernels/manifest/manifest.h"

#include <stdlib.h>

#include "kernels/plan/agreement.h"
#include "kernels/plan/content.h"
#include "kernels/plan/fingerprint.h"
#include "kernels/plan/limits.h"
#include "kernels/space/space.h"
#include "tests/fuzz/target.h"

enum {
    MAX_FILLED_ELEMENTS = 64
};

static void walk_space(const problem *problem) {
    error err = {0};
    space *legal = space_build_for_search(problem, &err);
    config drawn;
    if (accepted(legal, err) && space_is_indexed(legal)) {
        require(space_sample(legal, &(rng){0}, &drawn));
        require(problem_allows(problem, &drawn, &err) || err.code == ERROR_LIMIT);
    }
    space_free(legal);
}

static void fill_buffers(const problem *problem, const plan *built) {
    for (size_t i = 0; i < problem->family->buffer_count; i++) {
        const fill *given = &problem->family->buffers[i].fill;
        if (given->formula && built->buffers[i].count <= MAX_FILLED_ELEMENTS) {
            content made;
            error err = {0};
            accepted(content_make(problem, given, &built->buffers[i], &made, &err), err);
            text_free(&made.storage);
        }
    }
}

static void build_plan(const problem *problem) {
    const family *family = problem->family;
    error err = {0};
    plan *built = plan_build(problem, problem_default(problem), &family->steps, &err);
    if (accepted(built, err)) {
        accepted(plan_check_limits(built, &problem->gpu, &err), err);
        accepted(plans_agree(problem, problem_default(problem), &family->steps, &err), err);
        fill_buffers(problem, built);
    }
    plan_free(built);
}

static void compare_with_revision(const problem *original) {
    error err = {0};
    family *recalled = manifest_load_revision(original->family->revision, &err);
    require_ok(recalled, err);
    require(digest_equal(&recalled->revision_id, &original->family->revision_id));

    digest first;
    digest second;
    if (accepted(variant_fingerprint(original, &recalled->default_config, &first, &err), err)) {
        problem again = {recalled, original->shape, original->gpu};
        require_ok(variant_fingerprint(&again, &recalled->default_config, &second, &err), err);
        require(digest_equal(&first, &second));
    }
    family_free(recalled);
}

static void use(const family *loaded) {
    problem asked = {.family = loaded, .gpu = gpu_typical(90)};
    for (size_t i = 0; i < loaded->dimension_count; i++) {
        asked.shape.values[i] = loaded->shape_count > 0 ? loaded->shapes[0].values[i] : loaded->dimensions[i].min;
    }
    walk_space(&asked);
    build_plan(&asked);
    compare_with_revision(&asked);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *manifest = target_string(data, size);
    size_t length = strlen(manifest);
    const char *source = length < size ? manifest + length + 1 : "";
    const embedded_file files[] = {
        {"f/family.json", manifest, length}, {"f/k.cu", source, strlen(source)}, {"f/inner/a.cuh", "int a;", 6}, {0}};

    /* Reading on after a mistake, as `tuner check` does, must not change whether there is one. */
    error err = {0};
    mistake_list mistakes = {0};
    family *examined = manifest_load_embedded(files, files[0].path, &mistakes, &err);
    accepted(examined, err);
    family *loaded = manifest_load_embedded(files, files[0].path, NULL, &err);
    require(accepted(loaded, err) == (examined != NULL));

    if (loaded) {
        use(loaded);
    }
    family_free(loaded);
    family_free(examined);
    free(mistakes.items);
    free(manifest);
    return 0;
}
