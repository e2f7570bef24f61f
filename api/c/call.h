/* Checks a caller's buffers, scalars and scratch, and queues the first answer that can take them. */
#ifndef API_C_CALL_H
#define API_C_CALL_H

#include "api/c/prepared.h"

bool call_run(tuner_plan *prepared, const tuner_call *given, error *err);

#endif
