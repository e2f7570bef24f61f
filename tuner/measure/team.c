#include "tuner/measure/team.h"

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

struct team {
    team_board *board;
    int rank;
    int world;
    uint64_t meetings;

    const device *device;
    nccl_library nccl;
    connection connections[MAX_COMMUNICATORS];
    size_t connection_count;
    CUdeviceptr token; /* What team_align reduces. */
};

void team_meet(team *team) {
    if (!team) {
        return;
    }
    uint64_t everyone = ++team->meetings * (uint64_t)team->world;
    team->board->arrivals++;
    while (team->board->arrivals < everyone) {
        usleep(NAP_US);
    }
}

/* Returns when all have posted. Meet again after reading, so that no post is replaced before then. */
static void post(team *team, const void *content, size_t size) {
    memcpy(&team->board->posts[team->rank], content, size);
    team_meet(team);
}

void team_maximize(team *team, double *numbers, size_t count) {
    if (!team) {
        return;
    }
    post(team, numbers, count * sizeof *numbers);
    for (int rank = 0; rank < team->world; rank++) {
        for (size_t i = 0; i < count; i++) {
            numbers[i] = fmax(numbers[i], team->board->posts[rank].numbers[i]);
        }
    }
    team_meet(team);
}

bool team_any(team *team, bool truth) {
    double number = truth;
    team_maximize(team, &number, 1);
    return number > 0;
}

static interconnect weakest_link(team *team, const monitor *monitor) {
    const environment *own = &team->device->environment;
    double weakest = INTERCONNECT_NONE;
    post(team, own->uuid, sizeof own->uuid);
    for (int rank = 0; rank < team->world; rank++) {
        if (rank != team->rank) {
            weakest = fmax(weakest, monitor_link(monitor, team->board->posts[rank].uuid));
        }
    }
    team_meet(team);
    team_maximize(team, &weakest, 1);
    return (interconnect)weakest;
}

/* NCCL refuses two ranks on one card, unless it takes them for two hosts. They then talk through loopback sockets. */
static void pose_as_another_host(int rank) {
    char name[48];
    snprintf(name, sizeof name, "tuner-%d-rank-%d", (int)getppid(), rank);
    setenv("NCCL_HOSTID", name, true);
    setenv("NCCL_SOCKET_IFNAME", "lo", true);
    setenv("NCCL_IB_DISABLE", "1", true);
}

/* All ranks are on this host, and need no port that others could reach. Nor should a first run wait to connect. */
void team_prepare(placement placement, int rank) {
    setenv("NCCL_SOCKET_IFNAME", "lo", false);
    setenv("NCCL_RAS_ENABLE", "0", false);
    setenv("NCCL_RUNTIME_CONNECT", "0", false);
    if (placement.share_gpu) {
        pose_as_another_host(rank);
    }
    communicator_reserve_variables();
}

team *team_join(team_board *board, placement placement, int rank, device *device, const monitor *monitor, error *err) {
    team *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (team){.board = board, .rank = rank, .world = placement.ranks, .device = device};

    if (!nccl_open(&result->nccl, err) || !device_allocate(device, 1, &result->token, err)) {
        free(result);
        return NULL;
    }

    device->environment.interconnect = placement.share_gpu ? INTERCONNECT_SHARED_GPU : weakest_link(result, monitor);
    return result;
}

static bool share_new_id(team *team, nccl_id *id, error *err) {
    *id = (nccl_id){{0}};
    if (team->rank == 0 && !NCCL(&team->nccl, err, ncclGetUniqueId, id)) {
        return false;
    }
    post(team, id, sizeof *id);
    *id = team->board->posts[0].id;
    team_meet(team);
    return true;
}

bool team_connect(team *team, const nccl_settings *settings, communicator *result, error *err) {
    for (size_t i = 0; i < team->connection_count; i++) {
        if (memcmp(&team->connections[i].settings, settings, sizeof *settings) == 0) {
            *result = team->connections[i].communicator;
            return true;
        }
    }

    nccl_id id;
    bool ok = (team->connection_count < MAX_COMMUNICATORS ||
               error_set(err, ERROR_LIMIT, "more than %d communicators are in use", MAX_COMMUNICATORS)) &&
              share_new_id(team, &id, err) &&
              communicator_create(&team->nccl, id, team->rank, team->world, settings, result, err);
    if (ok) {
        team->connections[team->connection_count++] = (connection){*settings, *result};
    }
    return ok;
}

static bool connect_plainly(team *team, communicator *result, error *err) {
    return team_connect(team, &(nccl_settings){0}, result, err);
}

/* The plain communicator comes first, and stays. */
bool team_make_room(team *team, size_t count, error *err) {
    communicator plain;
    bool ok = !team || connect_plainly(team, &plain, err);
    while (ok && team && team->connection_count > 1 && team->connection_count + count > MAX_COMMUNICATORS) {
        ok = NCCL(&team->nccl, err, ncclCommDestroy, team->connections[--team->connection_count].communicator.handle);
    }
    return ok;
}

bool team_align(team *team, error *err) {
    plan_collective barrier = {.kind = COLLECTIVE_ALL_REDUCE, .type = ELEMENT_U8, .counts = &(size_t){1}};
    communicator plain;
    return !team ||
           (connect_plainly(team, &plain, err) &&
            communicator_enqueue(plain, team->world, &barrier, team->token, team->token, team->device->stream, err));
}
