/* A buffer's elements, made on the host: from a file, a formula or a constant. */
#ifndef KERNELS_PLAN_CONTENT_H
#define KERNELS_PLAN_CONTENT_H

#include "kernels/plan/plan.h"

typedef struct {
    text storage;
    const void *elements; /* Within the storage. There are as many as the buffer has. */
} content;

/* Free the storage even on failure. */
bool content_make(const problem *problem, const fill *given, const plan_buffer *buffer, content *result, error *err);

#endif
