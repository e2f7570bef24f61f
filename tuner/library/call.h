/* Checks a caller's buffers, scalars and scratch, and queues the plan on them. */
#ifndef TUNER_LIBRARY_CALL_H
#define TUNER_LIBRARY_CALL_H

#include "tuner/library/prepared.h"

bool call_run(const tuner_plan *prepared, const tuner_call *call, error *err);

#endif
