/*
 * A compiler's log quotes source lines, so only a client with the token may read one. Logs end up in the details of
 * trials, the output of jobs and the notes of nightly reports. Other clients get a fixed sentence in their place.
 */
#ifndef API_SERVER_ROUTES_LOGS_H
#define API_SERVER_ROUTES_LOGS_H

#include "api/server/routes/routes.h"

/* Gives back the node, as this client may see it. NULL passes on the error of the call that gave it. */
json_t *logs_withhold(const call *call, json_t *node, error *err);

/* The same for the reply's file, which holds a JSON Lines export. */
bool logs_withhold_from_export(call *call, error *err);

#endif
