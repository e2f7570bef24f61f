#include "tuner/workers/devices.h"

#include "kernels/runtime/device.h"
#include "tuner/measure/monitor.h"
#include "tuner/measure/trace.h"
#include "tuner/workers/worker.h"

static const double limit_s = 60;

typedef struct {
    device_list found;
    error failure;
} device_reply;

static bool list_cards(device_list *found, error *err) {
    cuda_driver cuda;
    int count = 0;
    if (!cuda_open(&cuda, err) || !CUDA(&cuda, err, cuDeviceGetCount, &count)) {
        return false;
    }

    bool traced = trace_start(&found->no_trace) != NULL;
    found->no_trace.code = traced ? ERROR_NONE : found->no_trace.code;
    for (int i = 0; i < count && i < MAX_DEVICES; i++) {
        environment *card = &found->cards[found->count++];
        if (!device_describe(&cuda, i, card, err)) {
            return false;
        }
        monitor_open(card);
        card->method = traced ? TIMING_CUPTI : TIMING_EVENTS;
    }
    return count > 0 || error_set(err, ERROR_UNAVAILABLE, "no GPU was found: the driver reports none");
}

static void serve(int channel, void *context) {
    device_reply *answer = context;
    if (list_cards(&answer->found, &answer->failure)) {
        answer->failure.code = ERROR_NONE;
    }
    channel_send(channel, answer, sizeof *answer);
}

bool devices_list(device_list *result, error *err) {
    device_reply answer = {0};
    worker child = {0};
    if (!worker_start(&child, serve, &answer, err)) {
        return false;
    }

    bool ready = false;
    while (!ready && worker_silence_s(&child) < limit_s) {
        ready = channel_is_ready(child.channel, WORKER_POLL_MS);
    }
    bool answered = ready && channel_receive(child.channel, &answer, sizeof answer) == sizeof answer;
    worker_ending ending = worker_stop(&child);
    if (!answered) {
        return error_set(err, ERROR_UNAVAILABLE, "no GPU was found: the driver %s%s", ready ? "crashed with " : "hangs",
                         ready ? ending.text : "");
    }

    *result = answer.found;
    *err = answer.failure;
    return answer.failure.code == ERROR_NONE;
}
