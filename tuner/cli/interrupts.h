/* Ctrl-C and SIGTERM, for commands that end their work in good order. */
#ifndef TUNER_CLI_INTERRUPTS_H
#define TUNER_CLI_INTERRUPTS_H

#include <signal.h>

/* A signal handler can reach nothing but a global. */
extern volatile sig_atomic_t interrupted;

/* The first signal sets `interrupted`. The second ends the process, which loses no finished trial either. */
void catch_interrupts(void);

#endif
