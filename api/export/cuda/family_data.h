/* A family's steps and expressions as C++ constants, which the pasted planner then evaluates as tuner's own does. */
#ifndef API_EXPORT_CUDA_FAMILY_DATA_H
#define API_EXPORT_CUDA_FAMILY_DATA_H

#include "base/map.h"
#include "kernels/model/family.h"

/* Definitions share their trees, and lists their items. Each is written once. Start from {.definitions = out}. */
typedef struct {
    text *definitions;
    map written; /* The number of each array so far, by its address and length. */
} data_writer;

/* Each appends an initialiser to `out`, after it has defined whatever that points to. */
void data_append_spec(data_writer *writer, const family *family, text *out);
void data_append_value(data_writer *writer, const value *constant, text *out);

void data_writer_free(data_writer *writer);

#endif
