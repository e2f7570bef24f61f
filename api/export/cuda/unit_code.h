/* A unit in an exported file: its source in a namespace, and then `tuner_offer`, which instantiates its kernels. */
#ifndef API_EXPORT_CUDA_UNIT_CODE_H
#define API_EXPORT_CUDA_UNIT_CODE_H

#include "api/export/cuda/instances.h"

/* The namespace is tuner_FAMILY_unit_NUMBER. */
bool unit_code_append(const family *family, const unit *unit, size_t number, text *out, error *err);

/* What follows -D in a compiler option that defines a macro; else NULL. */
const char *option_definition(const char *option);

#endif
