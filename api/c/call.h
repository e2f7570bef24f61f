/* Checks a caller's buffers, scalars and scratch, and queues the plan on them. */
#ifndef API_C_CALL_H
#define API_C_CALL_H

#include "api/c/prepared.h"

bool call_run(const tuner_plan *prepared, const tuner_call *call, error *err);

#endif
