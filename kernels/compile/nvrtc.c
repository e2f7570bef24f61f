#include "kernels/compile/nvrtc.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/files.h"
#include "kernels/compile/standard_headers.h"
#include "kernels/compile/toolkit.h"

/* clang-format off */
#define NVRTC_FUNCTIONS(X) \
    X(nvrtcAddNameExpression) X(nvrtcCompileProgram) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcGetCUBIN) \
    X(nvrtcGetCUBINSize) X(nvrtcGetErrorString) X(nvrtcGetLoweredName) X(nvrtcGetProgramLog) \
    X(nvrtcGetProgramLogSize) X(nvrtcGetPTX) X(nvrtcGetPTXSize) X(nvrtcVersion)
/* clang-format on */

struct nvrtc {
    NVRTC_FUNCTIONS(TOOLKIT_POINTER)
    char version[32];
    int major;
    bool has_own_cache;
    long long library_bytes; /* Tells apart the patch releases of one version. */
    text library_path;
    text include_folder;
    text include_options; /* Each with its NUL. */
    size_t include_option_count;
};

typedef ARRAY(const char *) string_list;

/*
 * NVRTC must not look beside a source, where the disk may no longer hold what was hashed. That also keeps it from
 * looking beside the toolkit's headers, so the folders of those that include their neighbours are listed.
 */
static void find_include_folders(nvrtc *api) {
    static const char *const folders[] = {"", "/cccl", "/cooperative_groups", "/cooperative_groups/details", "/crt",
                                          /* CUDA 12's wheels have a folder each. */
                                          "/../../cuda_cccl/include", "/../../cuda_nvcc/include",
                                          "/../../cuda_nvcc/include/crt"};

    text path = {0};
    for (size_t i = 0; api->include_folder.length > 0 && i < COUNT_OF(folders); i++) {
        text_truncate(&path, 0);
        text_printf(&path, "%s%s", nvrtc_include_folder(api), folders[i]);
        if (folder_exists(text_string(&path))) {
            text_printf(&api->include_options, "-I%s%c", path.data, '\0');
            api->include_option_count++;
        }
    }
    api->include_options.failed |= path.failed;
    text_free(&path);
}

static bool load(nvrtc *api, error *err) {
    void *library = toolkit_open_versioned("libnvrtc", err);
    if (!(library NVRTC_FUNCTIONS(TOOLKIT_BIND))) {
        return error_prefix(
            err, "NVRTC was not found (install CUDA 12.4 or later, as a toolkit or as wheels, or set CUDA_HOME)");
    }

    int major = 0;
    int minor = 0;
    api->nvrtcVersion(&major, &minor);
    snprintf(api->version, sizeof api->version, "%d.%d", major, minor);
    if (100 * major + minor < 1204) {
        return error_set(err, ERROR_UNAVAILABLE,
                         "NVRTC is %s, and tuner needs 12.4 or later; set CUDA_HOME to a newer toolkit", api->version);
    }
    api->major = major;
    api->has_own_cache = 100 * major + minor >= 1209;

    struct stat status;
    toolkit_library_path(library, &api->library_path);
    api->library_bytes = stat(nvrtc_library_path(api), &status) == 0 ? status.st_size : 0;

    char builtins[64];
    snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%s", api->version);
    toolkit_open_beside(library, builtins);

    toolkit_include_folder(library, &api->include_folder);
    find_include_folders(api);
    return text_check(&api->include_folder, err) && text_check(&api->include_options, err);
}

nvrtc *nvrtc_open(error *err) {
    nvrtc *result = calloc(1, sizeof *result);
    if (!(result ? load(result, err) : error_out_of_memory(err))) {
        nvrtc_close(result);
        return NULL;
    }
    return result;
}

void nvrtc_close(nvrtc *nvrtc) {
    if (nvrtc) {
        text_free(&nvrtc->library_path);
        text_free(&nvrtc->include_folder);
        text_free(&nvrtc->include_options);
        free(nvrtc);
    }
}

const char *nvrtc_version(const nvrtc *nvrtc) {
    return nvrtc->version;
}

bool nvrtc_suits_driver(const nvrtc *nvrtc, error *err) {
    int driver = toolkit_driver_major();
    return driver == 0 || driver >= nvrtc->major ||
           error_set(
               err, ERROR_UNAVAILABLE,
               "the driver runs code of CUDA %d at most, but NVRTC is %s; update the driver, or set CUDA_HOME to a "
               "toolkit as old as it",
               driver, nvrtc->version);
}

const char *nvrtc_library_path(const nvrtc *nvrtc) {
    return text_string(&nvrtc->library_path);
}

const char *nvrtc_include_folder(const nvrtc *nvrtc) {
    return text_string(&nvrtc->include_folder);
}

void nvrtc_describe(const nvrtc *nvrtc, text *out) {
    text_printf(out, "nvrtc %s %lld\nheaders %zu\n", nvrtc->version, nvrtc->library_bytes, nvrtc->include_option_count);
    for (size_t i = 0; i < standard_header_count; i++) {
        text_append(out, standard_headers[i].name);
        text_append(out, standard_headers[i].content);
    }
}

static bool add_option(string_list *options, arena *strings, const char *flag, const char *value, const char *suffix,
                       error *err) {
    text option = {0};
    text_printf(&option, "%s%s%s", flag, value, suffix);
    const char *kept = text_check(&option, err) ? arena_string(strings, option.data, err) : NULL;
    text_free(&option);
    return kept && array_push(options, kept, err);
}

static bool add_include_folders(const nvrtc *api, string_list *options, error *err) {
    TRY(array_push(options, "--no-source-include", err));
    const text *all = &api->include_options;
    for (size_t at = 0; at < all->length; at += strlen(all->data + at) + 1) {
        TRY(array_push(options, all->data + at, err));
    }
    return true;
}

static bool list_options(const nvrtc *api, const plan_kernel *kernel, int compute_capability, arena *strings,
                         string_list *options, error *err) {
    char capability[16];
    snprintf(capability, sizeof capability, "%d", compute_capability);
    TRY(add_option(options, strings, "-arch=sm_", capability, compute_capability >= 90 ? "a" : "", err));
    TRY(add_include_folders(api, options, err));

    /* NVRTC's own cache would double ours, and start the driver in every worker. */
    TRY(!api->has_own_cache || array_push(options, "--no-cache", err));
    TRY(!kernel->source->is_device_code || array_push(options, "-default-device", err));
    for (size_t i = 0; i < kernel->option_count; i++) {
        TRY(array_push(options, kernel->options[i], err));
    }
    return true;
}

static bool check(const nvrtc *api, nvrtcResult status, error *err) {
    return status == NVRTC_SUCCESS ||
           error_set(err, ERROR_SYSTEM, "NVRTC failed: %s", api->nvrtcGetErrorString(status));
}

static bool create_program(const nvrtc *api, const plan_kernel *kernel, arena *scratch, nvrtcProgram *program,
                           error *err) {
    const source *source = kernel->source;
    const char **contents = arena_new(scratch, const char *, source->header_count + standard_header_count, err);
    const char **names = arena_new(scratch, const char *, source->header_count + standard_header_count, err);
    TRY(contents && names);

    size_t count = 0;
    for (size_t i = 0; i < source->header_count + standard_header_count; i++) {
        bool is_own = i < source->header_count;
        const header *next = is_own ? &source->headers[i] : &standard_headers[i - source->header_count];
        if (is_own || string_index(next->name, names, count) < 0) {
            contents[count] = next->content;
            names[count++] = next->name;
        }
    }
    TRY(check(api, api->nvrtcCreateProgram(program, source->content, source->path, (int)count, contents, names), err));
    return check(api, api->nvrtcAddNameExpression(*program, kernel->name), err);
}

static const char *read_log(const nvrtc *api, nvrtcProgram program, arena *scratch, error *err) {
    size_t size = 0;
    char *log = NULL;
    bool ok = check(api, api->nvrtcGetProgramLogSize(program, &size), err) &&
              (log = arena_new(scratch, char, size + 1, err)) && check(api, api->nvrtcGetProgramLog(program, log), err);
    return ok ? log : NULL;
}

static bool take_failure(const nvrtc *api, nvrtcResult status, const char *log, int compute_capability, binary *result,
                         error *err) {
    const char *cause = log[0] ? log : api->nvrtcGetErrorString(status);
    int first_line = (int)strcspn(cause, "\n");
    if (status == NVRTC_ERROR_INVALID_OPTION) {
        return error_set(err, ERROR_INVALID, "NVRTC %s refuses the options for sm_%d: %.*s", api->version,
                         compute_capability, first_line, cause);
    }
    if (status != NVRTC_ERROR_COMPILATION && status != NVRTC_ERROR_OUT_OF_MEMORY &&
        status != NVRTC_ERROR_INTERNAL_ERROR) {
        return error_set(err, ERROR_SYSTEM, "NVRTC failed: %.*s", first_line, cause);
    }

    bool ok = binary_pack(COMPILER_NVRTC, NULL, 0, "", cause, result, err);
    result->lacked_memory = status == NVRTC_ERROR_OUT_OF_MEMORY || log_lacks_memory(log);
    return ok;
}

static bool take_cubin(const nvrtc *api, nvrtcProgram program, const plan_kernel *kernel, const char *log,
                       arena *scratch, binary *result, error *err) {
    size_t size = 0;
    const char *symbol = NULL;
    TRY(check(api, api->nvrtcGetLoweredName(program, kernel->name, &symbol), err));
    TRY(check(api, api->nvrtcGetCUBINSize(program, &size), err));
    if (size == 0) {
        return error_set(err, ERROR_INVALID,
                         "NVRTC makes no machine code with these options; leave out -dlto and --optix-ir");
    }

    char *cubin = arena_new(scratch, char, size, err);
    TRY(cubin && check(api, api->nvrtcGetCUBIN(program, cubin), err));
    return binary_pack(COMPILER_NVRTC, cubin, size, symbol, log, result, err);
}

static bool take_ptx(const nvrtc *api, nvrtcProgram program, arena *scratch, text *out, error *err) {
    size_t size = 0;
    TRY(check(api, api->nvrtcGetPTXSize(program, &size), err));
    char *ptx = arena_new(scratch, char, size + 1, err);
    TRY(ptx && check(api, api->nvrtcGetPTX(program, ptx), err));
    text_append(out, ptx);
    return true;
}

/* `ptx` may be NULL. */
static bool compile(const nvrtc *api, const plan_kernel *kernel, int compute_capability, binary *result, text *ptx,
                    error *err) {
    arena scratch = {0};
    string_list options = {0};
    nvrtcProgram program = NULL;

    bool ok = list_options(api, kernel, compute_capability, &scratch, &options, err) &&
              create_program(api, kernel, &scratch, &program, err);
    if (ok) {
        nvrtcResult status = api->nvrtcCompileProgram(program, (int)options.count, options.items);
        const char *log = read_log(api, program, &scratch, err);
        ok = log && (status == NVRTC_SUCCESS ? take_cubin(api, program, kernel, log, &scratch, result, err)
                                             : take_failure(api, status, log, compute_capability, result, err));
    }
    ok = ok && (!ptx || take_ptx(api, program, &scratch, ptx, err));

    if (program) {
        api->nvrtcDestroyProgram(&program);
    }
    free(options.items);
    arena_free(&scratch);
    return ok;
}

bool nvrtc_compile(const nvrtc *nvrtc, const plan_kernel *kernel, int compute_capability, binary *result, error *err) {
    return compile(nvrtc, kernel, compute_capability, result, NULL, err);
}

bool nvrtc_append_ptx(const nvrtc *nvrtc, const plan_kernel *kernel, int compute_capability, text *out, error *err) {
    binary compiled = {0};
    bool ok = compile(nvrtc, kernel, compute_capability, &compiled, out, err);
    binary_free(&compiled);
    return ok;
}
