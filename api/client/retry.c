#include "api/client/retry.h"

#include <math.h>

enum {
    MAX_RETRIES = 7
};

static const double first_pause_s = 0.1;
static const double longest_wait_s = 120;

bool backoff_next(backoff *backoff, double retry_after_s, double *pause_s) {
    double own_s = ldexp(first_pause_s, backoff->retries++);
    *pause_s = fmax(retry_after_s, own_s / 2) + rng_uniform(&backoff->rng) * own_s / 2;
    backoff->waited_s += *pause_s;
    return backoff->retries <= MAX_RETRIES && backoff->waited_s <= longest_wait_s;
}
