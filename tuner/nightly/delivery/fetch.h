/* Fills a new replica with what is known about this host's GPU models. */
#ifndef TUNER_NIGHTLY_DELIVERY_FETCH_H
#define TUNER_NIGHTLY_DELIVERY_FETCH_H

#include "api/client/client.h"
#include "tuner/nightly/delivery/replica.h"
#include "tuner/workers/devices.h"

/*
 * Gives the server's misses. A server that is still down at `until_s` sets `absence`, and is replaced by its last
 * answer. One that refuses us is a failure: better now than after a night's work. The outbox is read in either case.
 */
json_t *fetch_from_server(const remote *server, const device_list *cards, double until_s, const replica *replica,
                          error *absence, error *err);

#endif
