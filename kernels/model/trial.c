#include "kernels/model/trial.h"

#include <stdio.h>
#include <string.h>

const char *const outcome_names[OUTCOME_COUNT] = {"ok", "wrong", "compile_error", "over_limit", "crashed", "timeout"};
const char *const l2_state_names[L2_STATE_COUNT] = {"cold", "warm"};
const char *const timing_method_names[TIMING_METHOD_COUNT] = {"cupti", "events"};
const char *const interconnect_names[INTERCONNECT_COUNT] = {"none", "nvlink", "pcie", "host", "unknown", "shared_gpu"};

digest environment_fingerprint(const environment *environment) {
    char description[128];
    snprintf(description, sizeof description, "nvrtc %s\ndriver %s\ntiming %s\n", environment->nvrtc,
             environment->driver, timing_method_names[environment->method]);
    return digest_of(description, strlen(description));
}
