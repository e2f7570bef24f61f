/* The kernels that a submission's plans launch, and their files, each once. parts/compiler.py reads them. */
#ifndef API_EXPORT_SUBMISSION_KERNEL_TABLE_H
#define API_EXPORT_SUBMISSION_KERNEL_TABLE_H

#include <jansson.h>

#include "kernels/model/source.h"
#include "kernels/plan/planner.h"

/* Start from {0}. */
typedef struct {
    arena memory;
    ARRAY(header) files;
    ARRAY(json_t *) kernels;
} kernel_table;

/* Sets `positions`, which has room for each kernel of the plan, to their places in the table. */
bool kernel_table_add(kernel_table *table, const plan *plan, size_t *positions, error *err);

/* Appends the definitions of FILES, STAND_INS and KERNELS. */
void kernel_table_append(const kernel_table *table, text *out);
void kernel_table_free(kernel_table *table);

#endif
