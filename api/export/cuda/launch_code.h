/* A family's public functions, as parts/interface.cuh describes them. */
#ifndef API_EXPORT_CUDA_LAUNCH_CODE_H
#define API_EXPORT_CUDA_LAUNCH_CODE_H

#include "api/export/cuda/instances.h"

void launch_code_declare(const family *family, text *out);

/* It goes after the header, the runtime and the family's units. */
bool launch_code_define(const ranking *ranking, const instances *instances, text *out, error *err);

#endif
