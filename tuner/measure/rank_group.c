#include "tuner/measure/rank_group.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_COMMUNICATORS = 12, /* Each holds buffers on the GPU. */
    NAP_US = 50
};

typedef struct {
    nccl_settings settings;
    communicator communicator;
} connection;

struct rank_group {
    rank_exchange *exchange;
    int rank;
    int world;
    uint64_t barriers;

    const device *device;
    nccl_library nccl;
    connection connections[MAX_COMMUNICATORS];
    size_t connection_count;
    CUdeviceptr token; /* What rank_group_enqueue_barrier reduces. */
};

void rank_group_barrier(rank_group *group) {
    if (!group) {
        return;
    }
    uint64_t everyone = ++group->barriers * (uint64_t)group->world;
    group->exchange->arrivals++;
    while (group->exchange->arrivals < everyone) {
        usleep(NAP_US);
    }
}

/* Returns when all have published. Wait again after reading, so that no slot is overwritten before then. */
static void publish(rank_group *group, const void *content, size_t size) {
    memcpy(&group->exchange->slots[group->rank], content, size);
    rank_group_barrier(group);
}

void rank_group_max(rank_group *group, double *numbers, size_t count) {
    if (!group) {
        return;
    }
    publish(group, numbers, count * sizeof *numbers);
    for (int rank = 0; rank < group->world; rank++) {
        for (size_t i = 0; i < count; i++) {
            numbers[i] = fmax(numbers[i], group->exchange->slots[rank].numbers[i]);
        }
    }
    rank_group_barrier(group);
}

bool rank_group_any(rank_group *group, bool truth) {
    double number = truth;
    rank_group_max(group, &number, 1);
    return number > 0;
}

static interconnect weakest_link(rank_group *group, const monitor *monitor) {
    const environment *own = &group->device->environment;
    double weakest = INTERCONNECT_NONE;
    publish(group, own->uuid, sizeof own->uuid);
    for (int rank = 0; rank < group->world; rank++) {
        if (rank != group->rank) {
            weakest = fmax(weakest, monitor_link(monitor, group->exchange->slots[rank].uuid));
        }
    }
    rank_group_barrier(group);
    rank_group_max(group, &weakest, 1);
    return (interconnect)weakest;
}

/* NCCL refuses two ranks on one card, unless it takes them for two hosts. They then talk through loopback sockets. */
static void act_as_another_host(int rank) {
    char name[48];
    snprintf(name, sizeof name, "tuner-%d-rank-%d", (int)getppid(), rank);
    setenv("NCCL_HOSTID", name, true);
    setenv("NCCL_SOCKET_IFNAME", "lo", true);
    setenv("NCCL_IB_DISABLE", "1", true);
}

/* All ranks are on this host, and need no port that others could reach. Nor should a first run wait to connect. */
void rank_group_prepare(placement placement, int rank) {
    setenv("NCCL_SOCKET_IFNAME", "lo", false);
    setenv("NCCL_RAS_ENABLE", "0", false);
    setenv("NCCL_RUNTIME_CONNECT", "0", false);
    if (placement.share_gpu) {
        act_as_another_host(rank);
    }
    communicator_reserve_variables();
}

rank_group *rank_group_join(rank_exchange *exchange, placement placement, int rank, device *device,
                            const monitor *monitor, error *err) {
    rank_group *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (rank_group){.exchange = exchange, .rank = rank, .world = placement.ranks, .device = device};

    if (!nccl_open(&result->nccl, err) || !device_allocate(device, 1, &result->token, err)) {
        free(result);
        return NULL;
    }

    device->environment.interconnect = placement.share_gpu ? INTERCONNECT_SHARED_GPU : weakest_link(result, monitor);
    return result;
}

static bool share_new_id(rank_group *group, nccl_id *id, error *err) {
    *id = (nccl_id){{0}};
    if (group->rank == 0 && !NCCL(&group->nccl, err, ncclGetUniqueId, id)) {
        return false;
    }
    publish(group, id, sizeof *id);
    *id = group->exchange->slots[0].id;
    rank_group_barrier(group);
    return true;
}

bool rank_group_connect(rank_group *group, const nccl_settings *settings, communicator *result, error *err) {
    for (size_t i = 0; i < group->connection_count; i++) {
        if (memcmp(&group->connections[i].settings, settings, sizeof *settings) == 0) {
            *result = group->connections[i].communicator;
            return true;
        }
    }

    nccl_id id;
    bool ok = (group->connection_count < MAX_COMMUNICATORS ||
               error_set(err, ERROR_LIMIT, "more than %d communicators are in use", MAX_COMMUNICATORS)) &&
              share_new_id(group, &id, err) &&
              communicator_create(&group->nccl, id, group->rank, group->world, settings, result, err);
    if (ok) {
        group->connections[group->connection_count++] = (connection){*settings, *result};
    }
    return ok;
}

static bool connect_plainly(rank_group *group, communicator *result, error *err) {
    return rank_group_connect(group, &(nccl_settings){0}, result, err);
}

/* The plain communicator comes first, and stays. */
bool rank_group_make_room(rank_group *group, size_t count, error *err) {
    communicator plain;
    bool ok = !group || connect_plainly(group, &plain, err);
    while (ok && group && group->connection_count > 1 && group->connection_count + count > MAX_COMMUNICATORS) {
        ok =
            NCCL(&group->nccl, err, ncclCommDestroy, group->connections[--group->connection_count].communicator.handle);
    }
    return ok;
}

bool rank_group_enqueue_barrier(rank_group *group, error *err) {
    plan_collective barrier = {.kind = COLLECTIVE_ALL_REDUCE, .type = ELEMENT_U8, .counts = &(size_t){1}};
    communicator plain;
    return !group ||
           (connect_plainly(group, &plain, err) && communicator_enqueue(plain, group->world, &barrier, group->token,
                                                                        group->token, group->device->stream, err));
}
