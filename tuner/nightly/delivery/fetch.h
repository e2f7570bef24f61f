/* What the server knows about this host's GPU models. Its last answer is kept, for a run that finds it down. */
#ifndef TUNER_NIGHTLY_DELIVERY_FETCH_H
#define TUNER_NIGHTLY_DELIVERY_FETCH_H

#include "api/client/client.h"
#include "tuner/nightly/delivery/replica.h"
#include "tuner/workers/devices.h"

/*
 * Saves the server's results in the state folder, and adds its misses to the list. A server that is still down at
 * `until_s` is ERROR_UNAVAILABLE. It also checks that uploads would be taken: better now than after hours of work.
 */
bool fetch_from_server(const remote *server, const device_list *devices, const char *state, double until_s,
                       miss_list *misses, error *err);

/* Fills a new replica with the saved results, and with those that still wait in the outbox. */
bool fetch_fill_replica(const replica *replica, const device_list *devices, error *err);

#endif
