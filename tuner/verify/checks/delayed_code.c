#include "tuner/verify/checks/delayed_code.h"

#include <string.h>

#include "base/chars.h"
#include "tuner/verify/checks/repetition.h"

/* A warp's lanes read the clock together, so they sleep together: one time in 2^RARITY. */
static const char delays[] =
    "template <int RARITY> static __device__ __forceinline__ void tuner_delay() {\n"
    "    unsigned now, warp;\n"
    "    asm volatile(\"mov.u32 %0, %%clock; mov.u32 %1, %%warpid;\" : \"=r\"(now), \"=r\"(warp));\n"
    "    if ((now + 977 * warp) * 2654435761u >> (32 - RARITY) == 0) asm volatile(\"nanosleep.u32 2000;\" ::: "
    "\"memory\");\n"
    "}\n"
    "#define threadIdx (tuner_delay<3>(), threadIdx)\n"
    "#define __syncthreads() (__syncthreads(), tuner_delay<1>())\n";

/* After the toolkit's headers that open the file, which can then still be precompiled. */
static size_t place_for_delays(const char *content) {
    size_t place = 0;
    for (const char *line = content;
         *line && !string_starts_with(line, "#if") && !string_starts_with(line, "#include \"");) {
        const char *end = line + strcspn(line, "\n");
        if (string_starts_with(line, "#include <") && *end) {
            place = (size_t)(end + 1 - content);
        }
        line = *end ? end + 1 : end;
    }
    return place;
}

static bool add_delays(const source *original, arena *arena, source *result, error *err) {
    size_t place = place_for_delays(original->content);
    text content = {0};
    text_append_bytes(&content, original->content, place);
    text_printf(&content, "%s%s", delays, original->content + place);

    *result = *original;
    result->content = text_check(&content, err) ? arena_string(arena, content.data, err) : NULL;
    text_append(&content, original->digest.hex);
    result->digest = digest_of(text_string(&content), content.length);
    text_free(&content);
    return result->content != NULL;
}

bool delayed_sources_make(const family *family, arena *arena, const source **result, error *err) {
    *result = NULL;
    for (const source *original = family->sources; original; original = original->next) {
        source *delayed = arena_new(arena, source, 1, err);
        TRY(delayed && add_delays(original, arena, delayed, err));
        delayed->next = *result;
        *result = delayed;
    }
    return true;
}

void delayed_sources_apply(const source *delayed, plan *plan) {
    for (; delayed; delayed = delayed->next) {
        for (size_t i = 0; i < plan->kernels.count; i++) {
            plan_kernel *kernel = &plan->kernels.items[i];
            kernel->source = string_equal(kernel->source->path, delayed->path) ? delayed : kernel->source;
        }
    }
}

/* This build may need more registers than the launch can have, or take too long. Only a wrong result counts. */
bool check_delays(const check_subject *subject, check_result *result, error *err) {
    const problem_buffers *buffers = subject->variant->buffers;
    check_excuse_failures(subject, true);
    plan *built = plan_build(&buffers->problem, subject->config, &buffers->problem.family->steps, err);
    TRY(built);
    delayed_sources_apply(subject->delayed_sources, built);

    repetition extent = {.most_runs = 45, .seconds = 0.03 * subject->seconds, .excuses_crashes = true};
    loaded_variant *delayed = loaded_variant_load_plan(buffers, built, buffers->arrays, err);
    bool ok = delayed && repetition_run(subject, delayed, extent, result, err);
    loaded_variant_free(delayed);
    plan_free(built);
    check_add_conditions(result, "its warps were held up at random, so it may lack a barrier");
    return ok;
}
