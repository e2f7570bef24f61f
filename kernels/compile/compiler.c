#include "kernels/compile/compiler.h"

#include "base/files.h"

bool compiler_open(compiler *result, error *err) {
    *result = (compiler){.nvrtc = nvrtc_open(err)};
    if (!result->nvrtc || !folder_for_cache(&result->cache_folder, err)) {
        return false;
    }
    text_append(&result->cache_folder, "/binaries");
    return text_check(&result->cache_folder, err);
}

void compiler_close(compiler *compiler) {
    nvrtc_close(compiler->nvrtc);
    text_free(&compiler->cache_folder);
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

/* Entries are spread over 256 folders, so that none grows huge. */
static void append_folder(const compiler *compiler, const digest *key, text *path) {
    text_printf(path, "%s/%.2s/", compiler->cache_folder.data, key->hex);
}

bool compiler_find(const compiler *compiler, const digest *key, binary *result) {
    text path = {0};
    append_folder(compiler, key, &path);
    text_append(&path, key->hex);
    bool found = binary_load(text_string(&path), result);
    text_free(&path);
    return found;
}

static bool keep(const compiler *compiler, const digest *key, const binary *binary, error *err) {
    text path = {0};
    append_folder(compiler, key, &path);
    bool ok = text_check(&path, err) && folder_create(path.data, err);
    text_append(&path, key->hex);
    ok = ok && text_check(&path, err) && binary_save(binary, path.data, err);
    text_free(&path);
    return ok || error_prefix(err, "the compile cache ($TUNER_CACHE)");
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
    if (!ok || !keep(compiler, &key, result, err)) {
        binary_free(result);
        return false;
    }
    return true;
}
