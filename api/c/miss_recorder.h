/* Notes the shapes that had no exact answer, for `tuner nightly`. It writes in the background, and never fails a call.
 */
#ifndef API_C_MISS_RECORDER_H
#define API_C_MISS_RECORDER_H

#include "api/client/application.h"
#include "db/lookup/answer.h"

typedef struct miss_recorder miss_recorder;

/*
 * They go to the database that $TUNER_MISSES names, else to `server`, else to `database` for as long as that exists and
 * may be written. Either may be NULL. The result is NULL where they have nowhere to go, or that variable is "off".
 */
bool miss_recorder_open(const server_address *server, const char *database, miss_recorder **result, error *err);

/* These take NULL. Closing delivers what is left, unless that takes too long. */
bool miss_recorder_is_remote(const miss_recorder *recorder);
void miss_recorder_note(miss_recorder *recorder, const answer *missed);
void miss_recorder_close(miss_recorder *recorder);

#endif
