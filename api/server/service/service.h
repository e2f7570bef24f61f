/* What the routes share, and the threads that keep it going. Nothing here knows HTTP. */
#ifndef API_SERVER_SERVICE_SERVICE_H
#define API_SERVER_SERVICE_SERVICE_H

#include "api/server/service/live.h"
#include "api/server/service/metrics.h"
#include "api/server/service/miss_counter.h"
#include "api/server/service/runner.h"

/* What the host can do for jobs. The server itself never loads CUDA, and knows no search strategy. */
typedef struct {
    gpu_list devices;           /* By device number. */
    const char *why_no_devices; /* When there are none. */
    const char *(*find_strategy)(const char *name, error *err);
} job_host;

typedef struct {
    text database_path;
    const job_host *host;
    live *live;
    miss_counter *misses;
    runner *runner; /* NULL on a host with no GPU. */
    metrics metrics;
} service;

/* Creates the database if need be. A NULL path is the default one. */
service *service_start(const char *database_path, const job_host *host, error *err);
void service_stop(service *service);

#endif
