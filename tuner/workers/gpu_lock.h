/* Makes the runs of all users of a machine take turns on each card. The lock ends with its process, however that ends.
 */
#ifndef TUNER_WORKERS_GPU_LOCK_H
#define TUNER_WORKERS_GPU_LOCK_H

#include "base/error.h"

/* Gives a descriptor, or -1. Closing it lets go. */
int gpu_lock_open(const char *card_uuid, error *err);

/* False while another process has it. */
bool gpu_lock_try(int lock);

/* All of them or none, so that two runs that want the same cards cannot each hold a part. */
bool gpu_lock_try_all(const int *locks, size_t count);

#endif
