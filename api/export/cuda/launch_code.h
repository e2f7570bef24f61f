/* A family's public functions, as parts/interface.cuh describes them. */
#ifndef API_EXPORT_CUDA_LAUNCH_CODE_H
#define API_EXPORT_CUDA_LAUNCH_CODE_H

#include "api/export/cuda/instances.h"

void launch_code_declare(const family *family, text *out);

/* It goes after the header, the parts and the family's units. */
void launch_code_define(const family *family, const instances *instances, text *out);

#endif
