#include "tuner/measure/cupti.h"

void *cupti_open(error *err) {
    void *library = toolkit_open_versioned("libcupti", err);
    if (!library) {
        error_prefix(err, "CUPTI was not found (it comes with the CUDA toolkit; set CUDA_HOME to that)");
    }
    return library;
}

bool cupti_check(void *library, CUptiResult status, error *err) {
    if (status == CUPTI_SUCCESS) {
        return true;
    }

    __typeof__(cuptiGetResultString) *describe = NULL;
    const char *name = "an unknown error";
    if (toolkit_bind(library, "cuptiGetResultString", &describe, err)) {
        describe(status, &name);
    }
    return error_set(err, ERROR_UNAVAILABLE, "CUPTI answers %s", name);
}
