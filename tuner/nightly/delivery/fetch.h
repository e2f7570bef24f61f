/* Fills a new replica with what is known about this host's GPU models. */
#ifndef TUNER_NIGHTLY_DELIVERY_FETCH_H
#define TUNER_NIGHTLY_DELIVERY_FETCH_H

#include "api/client/client.h"
#include "db/store/store.h"
#include "tuner/workers/devices.h"

/*
 * Takes the server's results, keeps a copy in the state folder, and adds its misses to the list. A server that is still
 * down at `until_s` is ERROR_UNAVAILABLE. It also checks that uploads would be taken: better now than after hours of
 * work.
 */
bool fetch_from_server(const remote *server, const device_list *devices, const char *state, store *replica,
                       double until_s, miss_list *misses, error *err);

/* Takes that copy, for a run that finds the server down. */
bool fetch_from_last_answer(const device_list *devices, const char *state, store *replica, error *err);

/* Takes what the server has not. Call it last, so that the server's pins are in force when these challenge them. */
bool fetch_from_outbox(const char *state, store *replica, error *err);

#endif
