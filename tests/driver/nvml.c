/* NVML, with the former name of the function that tells of throttling. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    HARDWARE_THERMAL = 0x40
};

int nvmlInit_v2(void) {
    return 0;
}

int nvmlSystemGetDriverVersion(char *version, unsigned capacity) {
    snprintf(version, capacity, "%s", getenv("TEST_DRIVER_VERSION") ? getenv("TEST_DRIVER_VERSION") : "1.0-test");
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, const void **card) {
    bool is_sliced = getenv("TEST_DRIVER_MIG");
    *card = is_sliced ? "instance" : "card";
    return strncmp(uuid, is_sliced ? "MIG-" : "GPU-", 4) == 0 ? 0 : NOT_FOUND;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void *instance, const void **card) {
    *card = "card";
    return 0;
}

int nvmlDeviceGetEnforcedPowerLimit(void *card, unsigned *milliwatts) {
    *milliwatts = 100000;
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *card, unsigned long long *reasons) {
    static long asked;
    if (strcmp(card, "card") != 0) {
        return NOT_SUPPORTED;
    }
    const char *times = getenv("TEST_DRIVER_THROTTLED");
    *reasons = times && asked++ < strtol(times, NULL, 10) ? HARDWARE_THERMAL : 0;
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *card, unsigned *count, void *processes) {
    *count = getenv("TEST_DRIVER_SHARED") ? 2 : 1;
    return 0;
}

/* Capability 2 is NVLink. */
int nvmlDeviceGetP2PStatus(void *card, void *other, int capability, int *status) {
    *status = capability == 2 && getenv("TEST_DRIVER_NO_NVLINK");
    return 0;
}
