#include "tuner/cli/interrupts.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"

volatile sig_atomic_t interrupted;

static void interrupt(int number) {
    static const char notice[] = "\nstopping after the final; interrupt again to quit now\n";
    interrupted = number;
    int saved = errno;
    file_write_all(STDERR_FILENO, notice, sizeof notice - 1);
    errno = saved;
}

void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}
