/* Every plan that has been prepared, by context. Threads may share it; one at a time prepares. */
#ifndef TUNER_LIBRARY_PREPARATION_H
#define TUNER_LIBRARY_PREPARATION_H

#include "tuner/library/prepared.h"

typedef struct preparations preparations;

/* The driver and NVRTC are loaded with the first plan. */
preparations *preparations_create(error *err);
void preparations_free(preparations *preparations);

tuner_plan *preparations_get(preparations *preparations, request *request, error *err);

#endif
