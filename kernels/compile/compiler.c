#include "kernels/compile/compiler.h"

#include <string.h>

#include "kernels/compile/signal_guard.h"
#include "kernels/source/code.h"
#include "kernels/source/constants.h"

static bool open_compilers(compiler *result, error *err) {
    *result = (compiler){.nvrtc = nvrtc_open(err)};
    TRY(result->nvrtc);
    nvcc_find(nvrtc_include_folder(result->nvrtc), &result->nvcc);
    return true;
}

bool compiler_open(compiler *result, error *err) {
    return open_compilers(result, err) && cache_open(&result->cache, err);
}

bool compiler_open_for_library(compiler *result, error *err) {
    return open_compilers(result, err) && cache_open_with_spare(&result->cache, err);
}

void compiler_close(compiler *compiler) {
    nvrtc_close(compiler->nvrtc);
    cache_close(&compiler->cache);
    compiler->nvrtc = NULL;
}

static compiler_kind compiler_for(const plan_kernel *kernel) {
    return kernel->is_launcher ? COMPILER_NVCC : kernel->source->compiler;
}

bool compiler_key(const compiler *compiler, const plan_kernel *kernel, int compute_capability, digest *key,
                  error *err) {
    compiler_kind kind = compiler_for(kernel);
    text description = {0};
    text_printf(&description, "%s sm_%d\n%s %s\n%s\n%zu macros\n", compiler_names[kind], compute_capability,
                kernel->source->path, kernel->source->digest.hex, kernel->name, kernel->macro_count);
    for (size_t i = 0; i < kernel->option_count; i++) {
        text_append_bytes(&description, kernel->options[i], strlen(kernel->options[i]) + 1);
    }
    for (const embedded_file *file = added_code; kernel->is_launcher && file->path; file++) {
        text_append(&description, file->data);
    }
    if (kind != COMPILER_NVCC) {
        nvrtc_describe(compiler->nvrtc, &description);
    }
    if (kind != COMPILER_NVRTC) {
        nvcc_describe(&compiler->nvcc, &description);
    }

    *key = digest_of(text_string(&description), description.length);
    bool ok = text_check(&description, err);
    text_free(&description);
    return ok;
}

bool compiler_find(const compiler *compiler, const digest *key, binary *result) {
    return cache_find(&compiler->cache, key, result);
}

/* One kernel, with the values of its constants in place. */
typedef struct {
    const compiler *compiler;
    int compute_capability;
    arena memory;
    specialized_source specialized;
    plan_kernel kernel;
    binary *result;
} job;

static bool specialize(job *job, const plan_kernel *kernel, error *err) {
    option_list options = {kernel->options, kernel->option_count, kernel->macro_count};
    TRY(source_specialize(kernel->source, options, &job->memory, &job->specialized, err));
    options = job->specialized.options;
    job->kernel = (plan_kernel){&job->specialized.source, kernel->name,       options.items, options.count,
                                options.macro_count,      kernel->is_launcher};
    return true;
}

static bool run_nvrtc(void *context, error *err) {
    const job *job = context;
    const compiler *compiler = job->compiler;
    return compiler->headers ? precompiled_compile(compiler->headers, compiler->nvrtc, &job->kernel,
                                                   job->compute_capability, job->result, err)
                             : nvrtc_compile(compiler->nvrtc, &job->kernel, job->compute_capability, job->result, err);
}

static bool run_nvcc(const job *job, binary *result, error *err) {
    return nvcc_compile(&job->compiler->nvcc, &job->kernel, job->compute_capability, result, err);
}

/* Where nvcc cannot be asked, NVRTC's log stands, with the reason after its first line. */
static bool explain_without_nvcc(binary *refused, const error *why, error *err) {
    const char *cause = log_first_error(refused->log);
    int first_line = (int)strcspn(cause, "\n");
    text log = {0};
    text_printf(&log, "%.*s\n(from NVRTC; nvcc takes more, but: %s)%s", first_line, cause, why->message,
                cause + first_line);
    binary_free(refused);
    bool ok = text_check(&log, err) && binary_pack(COMPILER_NVRTC, NULL, 0, "", log.data, refused, err);
    text_free(&log);
    return ok;
}

/* Where both refuse a source, nvcc's log is the one to show: NVRTC's may be about a mere host header. */
static bool fall_back(const job *job, bool took_options, error *err) {
    binary second = {0};
    error why;
    if (run_nvcc(job, &second, &why)) {
        binary_free(job->result);
        *job->result = second;
        return true;
    }
    if (why.code == ERROR_SYSTEM) {
        *err = why;
        return false;
    }
    return took_options && explain_without_nvcc(job->result, &why, err);
}

static bool compile(job *job, error *err) {
    compiler_kind kind = compiler_for(&job->kernel);
    if (kind == COMPILER_NVCC) {
        return run_nvcc(job, job->result, err) || error_prefix(err, "%s needs nvcc", job->kernel.source->path);
    }

    bool ok = job->compiler->guards_signals ? run_without_signals(run_nvrtc, job, err) : run_nvrtc(job, err);
    bool was_refused = ok ? job->result->cubin_size == 0 && !job->result->lacked_memory : err->code == ERROR_INVALID;
    return was_refused && kind == COMPILER_AUTO ? fall_back(job, ok, err) : ok;
}

bool compiler_get(const compiler *compiler, const plan_kernel *kernel, int compute_capability, binary *result,
                  error *err) {
    digest key;
    TRY(compiler_key(compiler, kernel, compute_capability, &key, err));
    if (compiler_find(compiler, &key, result)) {
        return true;
    }

    job job = {compiler, compute_capability, .result = result};
    bool ok = specialize(&job, kernel, err) && compile(&job, err) &&
              (result->cubin_size == 0 || cache_keep(&compiler->cache, &key, result, err));
    if (!ok) {
        binary_free(result);
    }
    arena_free(&job.memory);
    return ok;
}

static bool append_assembly(const job *job, assembly_kind kind, text *out, error *err) {
    const compiler *compiler = job->compiler;
    if (job->result->cubin_size == 0) {
        return error_set(err, ERROR_INVALID, "%s does not compile:\n%s", job->kernel.name,
                         log_first_error(job->result->log));
    }
    if (kind == ASSEMBLY_SASS) {
        return nvcc_append_sass(&compiler->nvcc, &job->kernel, job->compute_capability, job->result, out, err);
    }
    return job->result->built_by == COMPILER_NVCC
               ? nvcc_append_ptx(&compiler->nvcc, &job->kernel, job->compute_capability, out, err)
               : nvrtc_append_ptx(compiler->nvrtc, &job->kernel, job->compute_capability, out, err);
}

bool compiler_append_assembly(const compiler *compiler, const plan_kernel *kernel, int compute_capability,
                              assembly_kind kind, text *out, error *err) {
    binary compiled;
    TRY(compiler_get(compiler, kernel, compute_capability, &compiled, err));
    job job = {compiler, compute_capability, .result = &compiled};
    bool ok = specialize(&job, kernel, err) && append_assembly(&job, kind, out, err);
    arena_free(&job.memory);
    binary_free(&compiled);
    return ok;
}
