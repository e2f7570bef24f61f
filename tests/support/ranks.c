#include "tests/support/ranks.h"

#include <sys/mman.h>

#include "tests/support/testing.h"
#include "tuner/measure/rank_group.h"
#include "tuner/workers/worker.h"

enum {
    PATIENCE_S = 120
};

typedef struct {
    rank_process own;
    rank_program *program;
    rank_exchange *board;
} rank_task;

static bool run_rank(rank_task *part, error *err) {
    rank_process *own = &part->own;
    communicator shared = {0};
    rank_group *all = NULL;
    placement together = {0, own->world, true};
    rank_group_prepare(together, own->rank);
    bool ok = device_open(0, &own->gpu, err) &&
              (own->world == 1 || ((all = rank_group_join(part->board, together, own->rank, &own->gpu, NULL, err)) &&
                                   rank_group_connect(all, &(nccl_settings){0}, &shared, err)));
    own->communicator = shared.handle;

    tuner_error told;
    return ok &&
           (tuner_open(NULL, &own->results, &told) == TUNER_OK || error_set(err, ERROR_INVALID, "%s", told.message)) &&
           part->program(own, err);
}

/* A rank stays until it is killed, since the others may still need its end of the communicator. */
static void serve(int channel, void *context) {
    error reply = {0};
    if (run_rank(context, &reply)) {
        reply.code = ERROR_NONE;
    }
    channel_send(channel, &reply, sizeof reply);
    channel_receive(channel, &reply, sizeof reply);
}

static bool await_all(worker *workers, int world, error *err) {
    for (int answered = 0; answered < world;) {
        for (int rank = 0; rank < world; rank++) {
            if (!channel_is_ready(workers[rank].channel, WORKER_POLL_MS / world)) {
                continue;
            }
            if (channel_receive(workers[rank].channel, err, sizeof *err) != sizeof *err) {
                return error_set(err, ERROR_SYSTEM, "rank %d died", rank);
            }
            if (err->code != ERROR_NONE) {
                return error_prefix(err, "rank %d", rank);
            }
            answered++;
        }
        if (worker_silence_s(&workers[0]) > PATIENCE_S) {
            return error_set(err, ERROR_SYSTEM, "the ranks hang");
        }
    }
    return true;
}

void assert_ranks_succeed(int world, rank_program *program, const void *context) {
    test_database_create();
    rank_exchange *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(board != MAP_FAILED);

    worker workers[FAMILY_MAX_RANKS] = {{0}};
    error err;
    bool ok = true;
    for (int rank = 0; ok && rank < world; rank++) {
        rank_task part = {{.rank = rank, .world = world, .context = context}, program, board};
        ok = worker_start(&workers[rank], serve, &part, &err);
    }
    ok = ok && await_all(workers, world, &err);

    for (int rank = 0; rank < world; rank++) {
        worker_stop(&workers[rank]);
    }
    munmap(board, sizeof *board);
    assert_ok(ok, err);
}

int rank_first(const rank_process *own, const int *counts) {
    int first = 0;
    for (int rank = 0; rank < own->rank; rank++) {
        first += counts[rank];
    }
    return first;
}

bool rank_upload(const rank_process *own, const void *content, size_t bytes, void **result, error *err) {
    CUdeviceptr memory = 0;
    bool ok = device_allocate(&own->gpu, bytes, &memory, err) && device_write(&own->gpu, memory, content, bytes, err);
    *result = (void *)memory;
    return ok;
}

bool rank_run(const rank_process *own, const char *family, const char *shape, const char *options, tuner_call call,
              error *err) {
    call.size = sizeof call;
    call.stream = own->gpu.stream;
    call.communicator = own->communicator;

    tuner_plan *plan = NULL;
    tuner_error told;
    return (tuner_prepare(own->results, family, shape, options, &plan, &told) == TUNER_OK &&
            tuner_run(plan, &call, &told) == TUNER_OK) ||
           error_set(err, ERROR_INVALID, "%s", told.message);
}
