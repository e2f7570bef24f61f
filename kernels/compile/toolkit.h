/* Finds NVIDIA's libraries at run time, so that one binary serves hosts with and without them. */
#ifndef KERNELS_COMPILE_TOOLKIT_H
#define KERNELS_COMPILE_TOOLKIT_H

#include "base/text.h"

/*
 * Opens the first of `sonames`, which end with NULL: the copy that the application has loaded, else that of NVIDIA's
 * wheels, which PyTorch may load later, else the dynamic linker's, else one under $CUDA_HOME, $CONDA_PREFIX,
 * /usr/local/cuda or the toolkit of the build. Fails with ERROR_UNAVAILABLE. It is never closed.
 */
void *toolkit_open(const char *const *sonames, error *err);

/*
 * Opens CUDA 13's NAME.so.13 or else CUDA 12's, but the other way round under a driver that is too old for the first.
 * $CUDA_HOME and then NVIDIA's wheels come first here, so that a Python process, which may have loaded a wheel's
 * library already, takes the one that its workers take. The wheels are those of $TUNER_CUDA_WHEELS, which the Python
 * package sets, and those beside our own.
 */
void *toolkit_open_versioned(const char *name, error *err);

/* The newest major version of CUDA whose code the driver runs, or 0 with no driver. It does not start CUDA. */
int toolkit_driver_major(void);

/* Sets the function pointer at `pointer_address`. */
bool toolkit_bind(void *library, const char *name, void *pointer_address, error *err);

/* NVRTC and CUPTI open their parts by bare name, which fails off the linker's path unless those are loaded first. */
void toolkit_open_beside(void *library, const char *soname);

/* Appends the path of a loaded library. */
void toolkit_library_path(void *library, text *path);

/* Sets `path`, which starts empty, to the folder of headers that go with a loaded library, if there is one. */
void toolkit_include_folder(void *library, text *path);

/* Sets `path` to a program of the toolkit with these headers, else of one of those above, else on the PATH. */
bool toolkit_find_program(const char *name, const char *include_folder, text *path);

/* For lists of functions, X(name) each. The headers' macros turn a name into its current version, cuMemAlloc_v2. */
#define TOOLKIT_POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define TOOLKIT_BIND(name) &&toolkit_bind(library, TOOLKIT_STRING(name), &api->name, err)
#define TOOLKIT_STRING(name) #name

#endif
