/* A launcher's shared object, loaded from memory. Each one loaded has variables and a CUDA module of its own. */
#ifndef KERNELS_RUNTIME_SHARED_OBJECT_H
#define KERNELS_RUNTIME_SHARED_OBJECT_H

#include "kernels/compile/binary.h"
#include "kernels/model/launcher.h"

typedef struct {
    void *library; /* NULL unless it is loaded. */
    int descriptor;
    const tuner_launcher *launcher;
} shared_object;

/* Unload the result even on failure. */
bool shared_object_load(const binary *compiled, shared_object *result, error *err);
void shared_object_unload(shared_object *object);

#endif
