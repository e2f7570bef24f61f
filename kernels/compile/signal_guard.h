/*
 * While it compiles, NVRTC takes over SIGINT and SIGTERM to end the process, and afterwards restores their handlers
 * without their flags. It has no switch for that, and a library must not do it to its program.
 */
#ifndef KERNELS_COMPILE_SIGNAL_GUARD_H
#define KERNELS_COMPILE_SIGNAL_GUARD_H

#include "base/error.h"

/*
 * Runs the work on a thread to which the kernel refuses sigaction, and waits for it. A program that the work started
 * would inherit the refusal.
 */
bool run_without_signals(bool (*work)(void *context, error *err), void *context, error *err);

#endif
