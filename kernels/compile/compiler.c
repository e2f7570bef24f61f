#include "kernels/compile/compiler.h"

bool compiler_open(compiler *result, error *err) {
    *result = (compiler){.nvrtc = nvrtc_open(err)};
    return result->nvrtc && cache_open(&result->cache, err);
}

bool compiler_open_for_library(compiler *result, error *err) {
    *result = (compiler){.nvrtc = nvrtc_open(err)};
    return result->nvrtc && cache_open_with_spare(&result->cache, err);
}

void compiler_close(compiler *compiler) {
    nvrtc_close(compiler->nvrtc);
    cache_close(&compiler->cache);
    compiler->nvrtc = NULL;
}

bool compiler_key(const compiler *compiler, const plan_kernel *kernel, int compute_capability, digest *key,
                  error *err) {
    text description = {0};
    nvrtc_describe(compiler->nvrtc, kernel, compute_capability, &description);
    *key = digest_of(text_string(&description), description.length);
    bool ok = text_check(&description, err);
    text_free(&description);
    return ok;
}

bool compiler_find(const compiler *compiler, const digest *key, binary *result) {
    return cache_find(&compiler->cache, key, result);
}

bool compiler_get(const compiler *compiler, const plan_kernel *kernel, int compute_capability, binary *result,
                  error *err) {
    digest key;
    if (!compiler_key(compiler, kernel, compute_capability, &key, err)) {
        return false;
    }
    if (compiler_find(compiler, &key, result)) {
        return true;
    }

    bool ok = compiler->headers
                  ? precompiled_compile(compiler->headers, compiler->nvrtc, kernel, compute_capability, result, err)
                  : nvrtc_compile(compiler->nvrtc, kernel, compute_capability, result, err);
    if (!ok || (result->cubin_size > 0 && !cache_keep(&compiler->cache, &key, result, err))) {
        binary_free(result);
        return false;
    }
    return true;
}
