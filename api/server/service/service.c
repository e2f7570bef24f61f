#include "api/server/service/service.h"

#include <stdlib.h>

enum {
    STORES_AT_ONCE = 3
};

static bool start_parts(service *service, const char *database_path, error *err) {
    store *store = store_open(database_path, STORE_WRITE, err);
    if (!store) {
        return false;
    }
    text_append(&service->database_path, store_path(store));
    store_close(store);

    const char *path = text_string(&service->database_path);
    const gpu_list *devices = &service->host->devices;
    service->live = text_check(&service->database_path, err) ? live_start(path, err) : NULL;
    service->misses = service->live ? miss_counter_start(path, err) : NULL;
    service->runner = service->misses && devices->count > 0 ? runner_start(path, devices, err) : NULL;
    return service->misses && (service->runner || devices->count == 0);
}

service *service_start(const char *database_path, const job_host *host, error *err) {
    service *service = calloc(1, sizeof *service);
    if (!service) {
        error_out_of_memory(err);
        return NULL;
    }
    service->host = host;
    sem_init(&service->store_turns[STORE_READ], false, STORES_AT_ONCE);
    sem_init(&service->store_turns[STORE_WRITE], false, STORES_AT_ONCE);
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

store *service_open_store(service *service, store_mode mode, error *err) {
    while (sem_wait(&service->store_turns[mode]) != 0) {
    }
    store *store = store_open(text_string(&service->database_path), mode, err);
    if (!store) {
        sem_post(&service->store_turns[mode]);
        err->code = ERROR_SYSTEM; /* Whatever is wrong with the file, it is not the client's doing. */
    }
    return store;
}

void service_close_store(service *service, store_mode mode, store *store) {
    if (store) {
        store_close(store);
        sem_post(&service->store_turns[mode]);
    }
}
