#include "tools/benchmark/seating.h"

#include <assert.h>

#include "tuner/measure/guarded.h"

static const workbench *bench_of(const seat *seat) {
    return seat->bench;
}

seat seat_at(const workbench *bench) {
    return (seat){.bench = bench, .stream = bench->rig->device.stream};
}

int64_t seat_dimension(const seat *seat, const char *name) {
    const problem *problem = &bench_of(seat)->problem;
    int index = family_find_dimension(problem->family, name);
    assert(index >= 0);
    return problem->shape.values[index];
}

void *seat_buffer(const seat *seat, const char *name) {
    int index = family_find_buffer(bench_of(seat)->problem.family, name);
    assert(index >= 0);
    return (void *)bench_of(seat)->arrays[index].address;
}

size_t seat_bytes_moved(const seat *seat) {
    return (size_t)problem_work(&bench_of(seat)->problem).bytes;
}

bool seat_reserve(seat *seat, size_t bytes, error *err) {
    device_array *scratch = &((seating *)seat)->scratch;
    plan_buffer sized = {.type = ELEMENT_U8, .count = bytes, .bytes = bytes};
    bool ok = guarded_allocate(bench_of(seat)->rig, &sized, scratch, err);
    seat->scratch = (void *)scratch->address;
    seat->scratch_bytes = bytes;
    return ok;
}

static bool enqueue(void *context, error *err) {
    const seating *seating = context;
    return seating->peer->enqueue(&seating->seat, err);
}

static bool prepare(void *context, error *err) {
    const seating *seating = context;
    return workbench_restore(bench_of(&seating->seat), err) &&
           (!seating->peer->prepare || seating->peer->prepare(&seating->seat, err));
}

static bool verify(seating *seating, error *err) {
    const workbench *bench = bench_of(&seating->seat);
    const device *device = &bench->rig->device;
    verdict verdict;
    return workbench_stage(bench, 0, err) && prepare(seating, err) &&
           CUDA(&device->cuda, err, cuGraphLaunch, seating->graph, device->stream) &&
           workbench_judge(bench, 0, bench->arrays, &verdict, err) &&
           (!verdict.wrong || error_set(err, ERROR_INVALID, "%s", verdict.reason));
}

bool seating_open(const workbench *bench, const peer *peer, seating *result, error *err) {
    *result = (seating){.peer = peer, .seat = seat_at(bench)};
    bool ok = (!peer->set_up || peer->set_up(&result->seat, err)) &&
              (result->graph = device_capture(&bench->rig->device, enqueue, result, err)) &&
              (!peer->answers || verify(result, err));
    return ok || error_prefix(err, "the peer %s", peer->name);
}

void seating_close(seating *seating) {
    if (!seating->peer) {
        return;
    }
    const device *device = &bench_of(&seating->seat)->rig->device;

    if (seating->graph) {
        device->cuda.cuGraphExecDestroy(seating->graph);
    }
    if (seating->peer->tear_down) {
        seating->peer->tear_down(&seating->seat);
    }
    guarded_free(bench_of(&seating->seat)->rig, &seating->scratch);
}

bool seating_move(seating *seating, rng *places, error *err) {
    const rig *rig = bench_of(&seating->seat)->rig;
    bool ok = !seating->scratch.address || guarded_move(rig, places, &seating->scratch, err);
    seating->seat.scratch = (void *)seating->scratch.address;

    rig->device.cuda.cuGraphExecDestroy(seating->graph);
    seating->graph = ok ? device_capture(&rig->device, enqueue, seating, err) : NULL;
    return seating->graph != NULL;
}

timed_work seating_work(seating *seating) {
    return (timed_work){seating->graph, prepare, seating};
}
