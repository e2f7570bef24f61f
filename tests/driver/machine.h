/*
 * The test driver: stand-ins for libcuda, CUPTI, NVML and NCCL in one library. It takes real CUBINs, but runs host
 * builds of the same sources, on a clock that only the kernels advance. Its times mean nothing outside the tests.
 *
 * Variables that steer it:
 *   TEST_DRIVER_GPU        the device's name; empty for no device
 *   TEST_DRIVER_CARDS      how many devices there are
 *   TEST_DRIVER_BROKEN     the number of a card that gives no context
 *   TEST_DRIVER_SLOWED     CARD:PERCENT, such as 1:10: by how much the kernels of that card take longer
 *   TEST_DRIVER_HOLD       US:FILE: a kernel of that duration adds a line to the file, and waits until that is gone
 *   TEST_DRIVER_HOST       tells apart the cards of hosts that are really one
 *   TEST_DRIVER_VERSION    what NVML calls the driver
 *   TEST_DRIVER_NO_CUPTI   CUPTI refuses
 *   TEST_DRIVER_LOSS       CUPTI's records are "dropped", or "unreadable"
 *   TEST_DRIVER_CUDA       the newest CUDA that the driver takes, such as 12080
 *   TEST_DRIVER_MIG        the device is a MIG instance
 *   TEST_DRIVER_CONTEXT_SMS the context has only this many SMs, as a green one may
 *   TEST_DRIVER_THROTTLED  NVML reports throttling this many times
 *   TEST_DRIVER_SHARED     NVML reports a second process on the card, which is busy unless this is "idle"
 *   TEST_DRIVER_FREE_MB    how much memory can be allocated
 *   TEST_DRIVER_NO_NVLINK  the cards are linked by PCIe alone
 *   TEST_DRIVER_FATAL_CTAS the last rank dies in any collective of a communicator with this max_ctas
 *   TEST_DRIVER_NCCL_SAYS  the status of a collective with max_ctas; with 7, no communicator blocks
 *   TEST_DRIVER_BAD_MEMORY an illegal access passes for an uncorrectable ECC error
 *   TEST_DRIVER_LOG        a file that gets a line for each context
 */
#ifndef TESTS_DRIVER_MACHINE_H
#define TESTS_DRIVER_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MAX_PARAMETERS = 8,
    SHARED_LIMIT = 232448
};

typedef struct {
    const void *address;
    void (*run)(const unsigned grid[3], const unsigned block[3], void **arguments);
    size_t parameter_sizes[MAX_PARAMETERS]; /* Ends at the first 0. */
    int static_shared_bytes;
} host_kernel;

/* NULL when the driver was not built with this kernel. */
const host_kernel *host_kernel_at(const void *address);

/* Called with the number of the card that this process uses. */
void machine_choose_card(int card);

/* Advances the clock. From a second on, it also really waits, so that a hang is one. */
void machine_spend_ns(uint64_t duration_ns);
uint64_t machine_now_ns(void);

/* Whether a capture is under way that forbids this thread to allocate. */
bool machine_is_capturing_strictly(void);

/* Whether any capture is. */
bool machine_is_capturing(void);

/* For CUPTI's records. `name` is NULL for a memset or a copy. */
void machine_note_activity(const char *name, uint64_t start_ns, bool in_graph);

#ifdef __cplusplus
}
#endif

#endif
