#include "tuner/tuning/profile_json.h"

#include <math.h>

/* The launches of one kernel together. */
typedef struct {
    int launches;
    double time_us;
    int registers;
    int spill_bytes;
    double sums[COUNTER_COUNT]; /* Percentages are weighted by duration. */
} kernel_total;

static bool is_percentage(size_t counter) {
    return counter == COUNTER_OCCUPANCY_PERCENT || counter == COUNTER_SM_PERCENT || counter == COUNTER_TENSOR_PERCENT;
}

static kernel_total add_up(const profile *profile, const plan *plan, size_t kernel) {
    kernel_total total = {0};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const plan_step *step = &plan->steps.items[i];
        if ((step->kind != STEP_LAUNCH && step->kind != STEP_CALL) || step->launch.kernel != kernel) {
            continue;
        }
        total.launches++;
        total.time_us += profile->has_times ? profile->steps[i].time_us : NAN;
        total.registers = profile->steps[i].registers;
        total.spill_bytes = profile->steps[i].spill_bytes;

        const double *values = profile->steps[i].counters.values;
        for (size_t j = 0; j < COUNTER_COUNT; j++) {
            total.sums[j] +=
                !profile->has_counters ? NAN : values[j] * (is_percentage(j) ? values[COUNTER_DURATION_NS] : 1);
        }
    }
    return total;
}

/* NULL, which json_pack's "o*" leaves out, for what was not measured. */
static json_t *rounded(double number, double steps_per_unit) {
    return isfinite(number) ? json_real(round(number * steps_per_unit) / steps_per_unit) : NULL;
}

static json_t *kernel_to_json(const char *name, const kernel_total *total) {
    const double *sums = total->sums;
    double duration_ns = sums[COUNTER_DURATION_NS];
    json_t *dram_bytes = isfinite(sums[COUNTER_DRAM_BYTES]) ? json_integer(llround(sums[COUNTER_DRAM_BYTES])) : NULL;
    bool is_known = total->registers > 0; /* A host function's launches are its own. */
    return json_pack("{ss si so* so? so? so* so* so* so* so*}", "name", name, "launches", total->launches, "time_us",
                     rounded(total->time_us, 100), "registers", is_known ? json_integer(total->registers) : NULL,
                     "spill_bytes", is_known ? json_integer(total->spill_bytes) : NULL, "dram_bytes", dram_bytes,
                     "occupancy_percent", rounded(sums[COUNTER_OCCUPANCY_PERCENT] / duration_ns, 10), "sm_percent",
                     rounded(sums[COUNTER_SM_PERCENT] / duration_ns, 10), "tensor_percent",
                     rounded(sums[COUNTER_TENSOR_PERCENT] / duration_ns, 10), "l2_hit_percent",
                     rounded(100 * sums[COUNTER_L2_HITS] / (sums[COUNTER_L2_HITS] + sums[COUNTER_L2_MISSES]), 10));
}

static json_t *roofline_to_json(roofline ceiling, work done, double time_us) {
    double memory_us = 1e-3 * done.bytes / ceiling.gb_per_s;
    double arithmetic_us = 1e-6 * done.flops / ceiling.tflop_per_s;
    bool known = done.bytes > 0 || done.flops > 0;
    double floor_us = known ? fmax(memory_us, arithmetic_us) : NAN;
    const char *bound = memory_us >= arithmetic_us ? "memory" : "arithmetic";
    return json_pack("{so* so* ss* so* so*}", "gb_per_s", rounded(ceiling.gb_per_s, 1), "tflop_per_s",
                     rounded(ceiling.tflop_per_s, 10), "bound", known ? bound : NULL, "floor_us",
                     rounded(floor_us, 100), "fraction", rounded(floor_us / time_us, 1000));
}

json_t *profile_json(const profile *profile, const problem *problem, const plan *plan, double time_us) {
    json_t *kernels = json_array();
    for (size_t i = 0; i < plan->kernels.count && plan->steps.count <= PROFILE_MAX_STEPS; i++) {
        kernel_total total = add_up(profile, plan, i);
        json_array_append_new(kernels, kernel_to_json(plan->kernels.items[i].name, &total));
    }

    json_t *step_times = profile->has_times ? json_array() : NULL;
    for (size_t i = 0; step_times && i < plan->steps.count; i++) {
        json_array_append_new(step_times, rounded(profile->steps[i].time_us, 100));
    }

    return json_pack("{so so so* so*}", "roofline", roofline_to_json(profile->roofline, problem_work(problem), time_us),
                     "kernels", kernels, "step_times_us", step_times, "lacks",
                     profile->lacks[0] ? json_string(profile->lacks) : NULL);
}
