/* How long to wait before asking a server again. */
#ifndef API_CLIENT_RETRY_H
#define API_CLIENT_RETRY_H

#include <stdbool.h>

#include "base/rng.h"

/* Start from {.rng = {seed}}. Clients with different seeds spread out, and do not all come back at once. */
typedef struct {
    rng rng;
    int retries;
    double waited_s;
} backoff;

/*
 * The next pause, which doubles each time and is never less than the server's Retry-After (0 for none). False when it
 * is time to give up: after about ten seconds in all, or two minutes where the server says when to come back.
 */
bool backoff_next(backoff *backoff, double retry_after_s, double *pause_s);

#endif
