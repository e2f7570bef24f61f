/*
 * Takes the device code that a manifest's kernels need out of files that also hold host code, as those written for
 * torch.utils.cpp_extension do. What is left compiles with NVRTC, and without PyTorch's headers.
 *
 * Nothing is rewritten: declarations and #include lines are blanked out, and every line keeps its number. What device
 * code may take from PyTorch and the standard library is in code/extension.cuh.
 */
#ifndef KERNELS_SOURCE_DEVICE_CODE_H
#define KERNELS_SOURCE_DEVICE_CODE_H

#include <jansson.h>

#include "base/arena.h"
#include "kernels/model/source.h"

/*
 * The first file is the source. This applies to files that use PyTorch and lack its headers; and with
 * "only_device_code", also to others with host code. It does not where the manifest calls a launcher.
 */
bool device_code_take(const json_t *manifest, header *files, size_t count, arena *memory, error *err);

#endif
