#include "kernels/model/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"

bool gpu_is_same_model(const gpu_model *a, const gpu_model *b) {
    return a->sm_count == b->sm_count && string_equal(a->name, b->name);
}

bool gpu_parse_capability(const char *typed, int *compute_capability, error *err) {
    bool architecture = string_starts_with(typed, "sm_");
    const char *digits = architecture ? typed + strlen("sm_") : typed;
    size_t length = strspn(digits, "0123456789");
    const char *rest = digits + length;

    long number = length >= 1 && length <= 3 ? strtol(digits, NULL, 10) : 0;
    if (!architecture && rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9') {
        number = 10 * number + (rest[1] - '0');
        rest += 2;
    } else if (architecture && (rest[0] == 'a' || rest[0] == 'f')) {
        rest++;
    }

    if (*rest || number < 20 || number > 999) {
        return error_set(err, ERROR_INVALID, "\"%s\" is not a compute capability, such as 9.0 or sm_90", typed);
    }
    *compute_capability = (int)number;
    return true;
}

gpu_model gpu_typical(int compute_capability) {
    static const struct {
        int compute_capability;
        int sm_count;
        int shared_memory_kib;
    } cards[] = {{70, 80, 96},   {75, 40, 64},    {80, 108, 163},  {86, 84, 99},   {87, 16, 163},  {89, 128, 99},
                 {90, 132, 227}, {100, 148, 227}, {103, 148, 227}, {110, 20, 227}, {120, 170, 99}, {121, 48, 99}};

    gpu_model model = {.compute_capability = compute_capability, .sm_count = 1, .shared_memory_limit = 48 * 1024};
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        if (cards[i].compute_capability == compute_capability) {
            model.sm_count = cards[i].sm_count;
            model.shared_memory_limit = cards[i].shared_memory_kib * 1024;
        }
    }
    return model;
}
