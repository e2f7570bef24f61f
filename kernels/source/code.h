/* The CUDA C++ that tuner adds to a user's sources: the files of code/, and model/launcher.h. */
#ifndef KERNELS_SOURCE_CODE_H
#define KERNELS_SOURCE_CODE_H

#include "base/embedded.h"

extern const embedded_file added_code[];

#define CODE_LAUNCHER_TYPES "model/launcher.h"
#define CODE_LAUNCHER "source/code/launcher.cuh"
#define CODE_SHARED_OBJECT "source/code/shared_object.cuh"
#define CODE_EXTENSION "source/code/extension.cuh"
#define CODE_POINTERS "source/code/pointers.cu"

static inline const char *code_text(const char *path) {
    return embedded_find(added_code, path)->data;
}

#endif
