#include "tuner/measure/monitor.h"

#include <string.h>

#include "base/chars.h"
#include "kernels/compile/toolkit.h"

/* clang-format off */
#define NVML_FUNCTIONS(X) \
    X(nvmlInit_v2) X(nvmlSystemGetDriverVersion) X(nvmlDeviceGetHandleByUUID) X(nvmlDeviceGetEnforcedPowerLimit) \
    X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle) X(nvmlDeviceGetCurrentClocksEventReasons) \
    X(nvmlDeviceGetComputeRunningProcesses_v3) X(nvmlDeviceGetP2PStatus)
/* clang-format on */

#define BIND_IF_THERE(name) toolkit_bind(library, #name, &api->name, &ignored);
#define ASK(api, function, ...) ((api)->function && (api)->function(__VA_ARGS__) == 0)

/* The ordinary power cap is not among them: a kernel that reaches it does so in production too. */
enum {
    HARDWARE_SLOWDOWN = 0x08,
    SOFTWARE_THERMAL = 0x20,
    HARDWARE_THERMAL = 0x40,
    POWER_BRAKE = 0x80
};

/* nvmlGpuP2PCapsIndex_t */
enum {
    PEER_READS = 0,
    PEER_NVLINK = 2
};

static bool load(monitor *api) {
    error ignored;
    void *library = toolkit_open((const char *[]){"libnvidia-ml.so.1", NULL}, &ignored);
    if (!library) {
        return false;
    }

    NVML_FUNCTIONS(BIND_IF_THERE)
    if (!api->nvmlDeviceGetCurrentClocksEventReasons) {
        toolkit_bind(library, "nvmlDeviceGetCurrentClocksThrottleReasons", &api->nvmlDeviceGetCurrentClocksEventReasons,
                     &ignored); /* Its former name. */
    }
    return api->nvmlInit_v2 && api->nvmlInit_v2() == 0;
}

/* CUDA gives a UUID's bytes, and does not say whether they follow "GPU-" or "MIG-". */
static bool find_card(monitor *api, environment *known) {
    if (ASK(api, nvmlDeviceGetHandleByUUID, known->uuid, &api->instance)) {
        api->card = api->instance;
        return true;
    }

    environment sliced = *known;
    memcpy(sliced.uuid, "MIG", strlen("MIG"));
    if (!ASK(api, nvmlDeviceGetHandleByUUID, sliced.uuid, &api->instance) ||
        !ASK(api, nvmlDeviceGetDeviceHandleFromMigDeviceHandle, api->instance, &api->card)) {
        api->card = NULL;
        return false;
    }
    *known = sliced;
    return true;
}

monitor monitor_open(environment *environment) {
    monitor result = {0};
    if (!load(&result)) {
        return result;
    }

    char version[80];
    if (ASK(&result, nvmlSystemGetDriverVersion, version, sizeof version)) {
        string_copy(environment->driver, sizeof environment->driver, version);
    }

    unsigned milliwatts = 0;
    if (find_card(&result, environment) && ASK(&result, nvmlDeviceGetEnforcedPowerLimit, result.card, &milliwatts)) {
        environment->power_limit_w = (int)(milliwatts / 1000);
    }
    return result;
}

bool monitor_is_throttled(const monitor *monitor) {
    unsigned long long reasons = 0;
    return monitor->card && ASK(monitor, nvmlDeviceGetCurrentClocksEventReasons, monitor->card, &reasons) &&
           (reasons & (HARDWARE_SLOWDOWN | SOFTWARE_THERMAL | HARDWARE_THERMAL | POWER_BRAKE));
}

/* Programs that only draw do not count, or a card with a desktop on it would never be quiet. */
bool monitor_is_shared(const monitor *monitor) {
    unsigned processes = 0;
    if (monitor->card) {
        (void)ASK(monitor, nvmlDeviceGetComputeRunningProcesses_v3, monitor->instance, &processes, NULL);
    }
    return processes > 1;
}

static bool peers_can(const monitor *monitor, void *other, int capability) {
    int refusal = 0;
    return ASK(monitor, nvmlDeviceGetP2PStatus, monitor->card, other, capability, &refusal) && refusal == 0;
}

interconnect monitor_link(const monitor *monitor, const char *other_uuid) {
    void *other = NULL;
    if (!monitor->card || !ASK(monitor, nvmlDeviceGetHandleByUUID, other_uuid, &other)) {
        return INTERCONNECT_UNKNOWN;
    }
    if (peers_can(monitor, other, PEER_NVLINK)) {
        return INTERCONNECT_NVLINK;
    }
    return peers_can(monitor, other, PEER_READS) ? INTERCONNECT_PCIE : INTERCONNECT_HOST;
}
