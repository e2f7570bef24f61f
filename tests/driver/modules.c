/* libcuda: modules and their functions. */
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "tests/driver/operation.h"

enum {
    DEFAULT_SHARED_LIMIT = 49152
};

struct CUmod_st {
    char *image;
    size_t size;
    struct CUfunc_st functions[32];
    size_t function_count;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    const Elf64_Ehdr *header = image;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_CUDA) {
        return CUDA_ERROR_INVALID_IMAGE;
    }
    *module = calloc(1, sizeof **module);
    (*module)->size = header->e_shoff;
    (*module)->image = memcpy(malloc(header->e_shoff), image, header->e_shoff);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    free(hmod->image);
    free(hmod);
    return CUDA_SUCCESS;
}

/* Host and device mangle names alike, so the CUBIN's symbol is also the host build's. */
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    const char *symbol = memmem(hmod->image, hmod->size, name, strlen(name) + 1);
    const host_kernel *kernel = host_kernel_at(dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name));
    if (!symbol || !kernel) {
        return CUDA_ERROR_NOT_FOUND;
    }

    Dl_info found;
    dladdr(kernel->address, &found);
    *hfunc = &hmod->functions[hmod->function_count++];
    **hfunc = (struct CUfunc_st){kernel, found.dli_sname, DEFAULT_SHARED_LIMIT - kernel->static_shared_bytes};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name) {
    *dptr = (CUdeviceptr)dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
    return *dptr && memmem(hmod->image, hmod->size, name, strlen(name) + 1) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = 16,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = hfunc->kernel->static_shared_bytes,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = hfunc->dynamic_shared_limit,
    };
    *pi = values[attrib];
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value + hfunc->kernel->static_shared_bytes > SHARED_LIMIT) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    hfunc->dynamic_shared_limit = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    *paramOffset = 0;
    *paramSize = paramIndex < MAX_PARAMETERS ? func->kernel->parameter_sizes[paramIndex] : 0;
    return *paramSize > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
