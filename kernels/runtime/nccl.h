/*
 * NCCL, loaded when first needed. It is not a part of the toolkit, so the little that is used of its interface, which
 * has not changed since 2.17, is declared here. Each function gives 0 for success.
 */
#ifndef KERNELS_RUNTIME_NCCL_H
#define KERNELS_RUNTIME_NCCL_H

#include "kernels/compile/toolkit.h"
#include "kernels/plan/plan.h"
#include "kernels/runtime/driver.h"

typedef struct ncclComm *nccl_handle;

/* What the ranks of a new communicator find each other by. */
typedef struct {
    char bytes[128];
} nccl_id;

/* ncclConfig_t as of 2.17. Later versions know it by its size and version. */
typedef struct {
    size_t size;
    unsigned magic;
    unsigned version;
    int blocking;
    int cluster_size;
    int min_ctas;
    int max_ctas;
    const char *network;
} nccl_config;

typedef struct {
    int (*ncclGetVersion)(int *version);
    const char *(*ncclGetErrorString)(int status);
    const char *(*ncclGetLastError)(nccl_handle handle);
    int (*ncclGetUniqueId)(nccl_id *id);
    int (*ncclCommInitRankConfig)(nccl_handle *handle, int world, nccl_id id, int rank, nccl_config *config);
    int (*ncclCommDestroy)(nccl_handle handle);
    int (*ncclCommCount)(nccl_handle handle, int *world);
    int (*ncclCommUserRank)(nccl_handle handle, int *rank);
    int (*ncclCommGetAsyncError)(nccl_handle handle, int *status);
    int (*ncclGroupStart)(void);
    int (*ncclGroupEnd)(void);
    int (*ncclAllGather)(CUdeviceptr from, CUdeviceptr to, size_t count, int type, nccl_handle handle, CUstream stream);
    int (*ncclAllReduce)(CUdeviceptr from, CUdeviceptr to, size_t count, int type, int op, nccl_handle handle,
                         CUstream stream);
    int (*ncclReduceScatter)(CUdeviceptr from, CUdeviceptr to, size_t count, int type, int op, nccl_handle handle,
                             CUstream stream);
    int (*ncclBroadcast)(CUdeviceptr from, CUdeviceptr to, size_t count, int type, int root, nccl_handle handle,
                         CUstream stream);
} nccl_library;

/* Takes the copy that the process has already loaded, if there is one. Without any, it is ERROR_UNAVAILABLE. */
bool nccl_open(nccl_library *api, error *err);

/* ERROR_LIMIT when NCCL merely declined, as it does an algorithm that cannot do a collective; else ERROR_TRANSPORT or
 * ERROR_DEVICE. */
bool nccl_check(const nccl_library *api, int status, const char *function, error *err);
#define NCCL(api, err, function, ...) nccl_check(api, (api)->function(__VA_ARGS__), #function, err)

/* One rank's end of a communicator. The library must outlive it. */
typedef struct {
    const nccl_library *nccl;
    nccl_handle handle;
} communicator;

/* For workers alone, and before they have threads. From then on the variables of the environment keep their number. */
void communicator_reserve_variables(void);

/* Returns when all ranks have called it. It sets those variables. */
bool communicator_create(const nccl_library *api, nccl_id id, int rank, int world, const nccl_settings *settings,
                         communicator *result, error *err);

/* Fails unless it is the plan's rank, among as many. */
bool communicator_check(communicator communicator, const plan *plan, error *err);

/* Returns once the collective is on the stream, even if the communicator was made not to block. */
bool communicator_enqueue(communicator communicator, int world, const plan_collective *collective, CUdeviceptr from,
                          CUdeviceptr to, CUstream stream, error *err);

#endif
