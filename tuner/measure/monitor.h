/* What NVML knows about a card and CUDA does not. Where there is no NVML, it knows nothing, and that is no error. */
#ifndef TUNER_MEASURE_MONITOR_H
#define TUNER_MEASURE_MONITOR_H

#include "kernels/model/trial.h"

/* The toolkit does not always have NVML's header. Each function gives 0 for success, and is NULL if this NVML lacks it.
 */
typedef struct {
    void *card;     /* NULL without NVML. */
    void *instance; /* The part of the card that is ours: under MIG a slice, and else all of it. */
    int (*nvmlInit_v2)(void);
    int (*nvmlSystemGetDriverVersion)(char *version, unsigned capacity);
    int (*nvmlDeviceGetHandleByUUID)(const char *uuid, void **card);
    int (*nvmlDeviceGetDeviceHandleFromMigDeviceHandle)(void *instance, void **card);
    int (*nvmlDeviceGetEnforcedPowerLimit)(void *card, unsigned *milliwatts);
    int (*nvmlDeviceGetCurrentClocksEventReasons)(void *card, unsigned long long *reasons);
    int (*nvmlDeviceGetComputeRunningProcesses_v3)(void *card, unsigned *count, void *processes);
    int (*nvmlDeviceGetP2PStatus)(void *card, void *other, int capability, int *status);
} monitor;

/* Finds the environment's card, fills in the driver's version and the power limit, and names a MIG instance so. */
monitor monitor_open(environment *environment);

/* Whether the card is slowed down by heat or its power supply. */
bool monitor_is_throttled(const monitor *monitor);

/* Whether another process has a context on it, busy or not. */
bool monitor_is_shared(const monitor *monitor);

/* What links the card to another. */
interconnect monitor_link(const monitor *monitor, const char *other_uuid);

#endif
