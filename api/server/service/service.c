#include "api/server/service/service.h"

#include <stdlib.h>

static bool start_parts(service *service, const char *database_path, error *err) {
    store *store = store_open(database_path, STORE_WRITE, err);
    TRY(store);
    text_append(&service->database_path, store_path(store));
    store_close(store);
    TRY(text_check(&service->database_path, err));

    const char *path = service->database_path.data;
    const gpu_list *devices = &service->host->devices;
    TRY(service->live = live_start(path, err));
    TRY(service->misses = miss_counter_start(path, err));
    return devices->count == 0 || (service->runner = runner_start(path, devices, err));
}

service *service_start(const char *database_path, const job_host *host, error *err) {
    service *service = calloc(1, sizeof *service);
    TRY_OR(service || error_out_of_memory(err), return NULL);
    service->host = host;
    if (start_parts(service, database_path, err)) {
        return service;
    }
    service_stop(service);
    return NULL;
}

void service_stop(service *service) {
    if (service) {
        runner_stop(service->runner);
        miss_counter_stop(service->misses);
        live_stop(service->live);
        text_free(&service->database_path);
        free(service);
    }
}
