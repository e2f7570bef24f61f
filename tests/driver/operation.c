#include "tests/driver/operation.h"

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPERATION_NS = 1000,
    SECOND_NS = 1000000000
};

static uint64_t now_ns = 1;
static uint64_t slowed_percent;
static CUresult sticky_error;
static sigjmp_buf fault;
static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;

CUresult machine_fault(void) {
    return sticky_error;
}

uint64_t machine_now_ns(void) {
    return now_ns;
}

void machine_choose_card(int card) {
    char *slowed = getenv("TEST_DRIVER_SLOWED");
    if (slowed && strtol(slowed, &slowed, 10) == card && *slowed == ':') {
        slowed_percent = strtoull(slowed + 1, NULL, 10);
    }
}

static void hold_if_asked(uint64_t duration_ns) {
    char *path = getenv("TEST_DRIVER_HOLD");
    int file = path && 1000 * strtoull(path, &path, 10) == duration_ns ? open(++path, O_WRONLY | O_APPEND) : -1;
    if (file >= 0) {
        dprintf(file, "held\n");
        close(file);
    }
    while (file >= 0 && access(path, F_OK) == 0) {
        usleep(10000);
    }
}

void machine_spend_ns(uint64_t duration_ns) {
    hold_if_asked(duration_ns);
    now_ns += duration_ns + duration_ns * slowed_percent / 100;
    sleep((unsigned)(duration_ns / SECOND_NS));
}

static void on_fault(int number) {
    siglongjmp(fault, number);
}

static void run_kernel(operation *operation) {
    void *arguments[MAX_PARAMETERS];
    for (size_t i = 0; i < MAX_PARAMETERS; i++) {
        arguments[i] = &operation->arguments[i];
    }

    sighandler_t usual = signal(SIGSEGV, on_fault);
    if (sigsetjmp(fault, true) == 0) {
        operation->function.kernel->run(operation->grid, operation->block, arguments);
    } else {
        sticky_error = getenv("TEST_DRIVER_BAD_MEMORY") ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    signal(SIGSEGV, usual);
}

void operation_run(operation *operation, bool in_graph) {
    if (sticky_error) {
        return;
    }
    pthread_mutex_lock(&running);
    uint64_t start_ns = now_ns;
    if (operation->function.kernel) {
        run_kernel(operation);
    } else if (operation->from) {
        memmove(operation->to, operation->from, operation->bytes);
    } else if (operation->to) {
        memset(operation->to, operation->byte, operation->bytes);
    }
    now_ns += OPERATION_NS;
    machine_note_activity(operation->function.name, start_ns, in_graph);
    pthread_mutex_unlock(&running);
}

operation operation_of_launch(CUfunction function, unsigned grid, unsigned block, void **arguments) {
    operation launch = {.function = *function, .grid = {grid}, .block = {block}};
    for (size_t i = 0; i < MAX_PARAMETERS && function->kernel->parameter_sizes[i] > 0; i++) {
        memcpy(&launch.arguments[i], arguments[i], function->kernel->parameter_sizes[i]);
    }
    return launch;
}
