/* The files that nvcc is given: the text that was hashed, not what is on disk by now. Messages name the originals. */
#ifndef KERNELS_COMPILE_NVCC_FILES_H
#define KERNELS_COMPILE_NVCC_FILES_H

#include "kernels/compile/workspace.h"
#include "kernels/plan/plan.h"

#define NVCC_MAIN_FILE "tuner.cu"

/* In a kernel's PTX, this variable holds its address, and so tells its symbol. */
#define NVCC_KERNEL_VARIABLE "tuner_wanted_kernel"

bool nvcc_files_write(const workspace *workspace, const plan_kernel *kernel, error *err);

/*
 * Whether the main file defines the kernel's option at this position, in place of the command line. There a macro
 * called N or T would break <cuda_runtime.h>, which nvcc includes first, and a comma in its value would split it.
 */
bool nvcc_files_define(const plan_kernel *kernel, size_t option);

#endif
