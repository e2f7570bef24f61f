#include "tuner/measure/monitor.h"

#include "base/chars.h"
#include "kernels/toolkit/toolkit.h"

/* clang-format off */
#define NVML_FUNCTIONS(X) \
    X(nvmlInit_v2) X(nvmlSystemGetDriverVersion) X(nvmlDeviceGetHandleByUUID) X(nvmlDeviceGetEnforcedPowerLimit) \
    X(nvmlDeviceGetCurrentClocksThrottleReasons) X(nvmlDeviceGetComputeRunningProcesses_v3) X(nvmlDeviceGetP2PStatus)
/* clang-format on */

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

static bool load(monitor *api, error *err) {
    void *library = toolkit_open((const char *[]){"libnvidia-ml.so.1", NULL}, err);
    return library NVML_FUNCTIONS(TOOLKIT_BIND) && api->nvmlInit_v2() == 0;
}

monitor monitor_open(environment *environment) {
    monitor result = {0};
    error ignored;
    if (!load(&result, &ignored)) {
        return result;
    }

    char version[80];
    if (result.nvmlSystemGetDriverVersion(version, sizeof version) == 0) {
        string_copy(environment->driver, sizeof environment->driver, version);
    }

    unsigned milliwatts = 0;
    if (result.nvmlDeviceGetHandleByUUID(environment->uuid, &result.card) != 0) {
        result.card = NULL;
    } else if (result.nvmlDeviceGetEnforcedPowerLimit(result.card, &milliwatts) == 0) {
        environment->power_limit_w = (int)(milliwatts / 1000);
    }
    return result;
}

bool monitor_is_disturbed(const monitor *monitor) {
    unsigned long long reasons = 0;
    unsigned processes = 0;
    if (monitor->card) {
        monitor->nvmlDeviceGetCurrentClocksThrottleReasons(monitor->card, &reasons);
        monitor->nvmlDeviceGetComputeRunningProcesses_v3(monitor->card, &processes,
                                                         NULL); /* With no room, it counts. */
    }
    return processes > 1 || (reasons & (HARDWARE_SLOWDOWN | SOFTWARE_THERMAL | HARDWARE_THERMAL | POWER_BRAKE));
}

static bool peers_can(const monitor *monitor, void *other, int capability) {
    int refusal = 0;
    return monitor->nvmlDeviceGetP2PStatus(monitor->card, other, capability, &refusal) == 0 && refusal == 0;
}

interconnect monitor_link(const monitor *monitor, const char *other_uuid) {
    void *other = NULL;
    if (!monitor->card || monitor->nvmlDeviceGetHandleByUUID(other_uuid, &other) != 0) {
        return INTERCONNECT_UNKNOWN;
    }
    if (peers_can(monitor, other, PEER_NVLINK)) {
        return INTERCONNECT_NVLINK;
    }
    return peers_can(monitor, other, PEER_READS) ? INTERCONNECT_PCIE : INTERCONNECT_HOST;
}
