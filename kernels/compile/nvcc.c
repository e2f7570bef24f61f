#include "kernels/compile/nvcc.h"

#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "kernels/compile/nvcc_files.h"
#include "kernels/compile/toolkit.h"
#include "kernels/model/launcher.h"
#include "kernels/source/code.h"
#include "kernels/source/dialect.h"

#define PTX_FILE "tuner.ptx"
#define CUBIN_FILE "tuner.cubin"
#define LIBRARY_FILE "tuner.so"
#define EXPORTS_FILE "tuner.exports"

/* One use of nvcc, which may take several commands. */
typedef struct {
    const nvcc *nvcc;
    const plan_kernel *kernel;
    int compute_capability;
    workspace workspace;
    text words; /* Of the next command, each with its NUL. */
    text log;
    program_ending ending; /* Of the latest command. */
    error *err;
} build;

void nvcc_find(const char *include_folder, nvcc *result) {
    const char *chosen = getenv("TUNER_NVCC");
    text path = {0};
    if (chosen && chosen[0]) {
        text_append(&path, chosen);
    } else {
        toolkit_find_program("nvcc", include_folder, &path);
    }
    if (!realpath(text_string(&path), result->path)) {
        result->path[0] = '\0';
    }
    text_free(&path);
}

static bool nvcc_require(const nvcc *nvcc, error *err) {
    return nvcc->path[0] || error_set(err, ERROR_UNAVAILABLE,
                                      "nvcc was not found (install the CUDA toolkit, or set CUDA_HOME or TUNER_NVCC)");
}

static int folder_length(const nvcc *nvcc) {
    return (int)(basename(nvcc->path) - nvcc->path);
}

/* Sizes tell the patch releases of one version apart. A shared object is also tied to the C library. */
void nvcc_describe(const nvcc *nvcc, text *out) {
    static const char *const programs[] = {"nvcc", "ptxas", "../nvvm/bin/cicc"};
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"};

    text_printf(out, "nvcc %s glibc %s", nvcc->path, gnu_get_libc_version());
    for (size_t i = 0; nvcc->path[0] && i < COUNT_OF(programs); i++) {
        text path = {0};
        struct stat status;
        text_printf(&path, "%.*s%s", folder_length(nvcc), nvcc->path, programs[i]);
        text_printf(out, " %lld", stat(text_string(&path), &status) == 0 ? (long long)status.st_size : 0);
        text_free(&path);
    }
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        text_printf(out, "\n%s", getenv(variables[i]) ? getenv(variables[i]) : "");
    }
}

static bool build_open(build *build) {
    return nvcc_require(build->nvcc, build->err) && workspace_open(&build->workspace, build->err);
}

static void build_close(build *build) {
    workspace_close(&build->workspace);
    text_free(&build->words);
    text_free(&build->log);
}

#define add_word(build, ...) (text_printf(&(build)->words, __VA_ARGS__), text_append_bytes(&(build)->words, "", 1))

/* Spaces separate them. */
static void add_words(build *build, const char *words) {
    for (const char *at = words + strspn(words, " "); *at; at += strspn(at, " ")) {
        int length = (int)strcspn(at, " ");
        add_word(build, "%.*s", length, at);
        at += length;
    }
}

/* Runs the words that have been added. */
static bool run(build *build, text *output) {
    ARRAY(const char *) words = {0};
    bool ok = text_check(&build->words, build->err);
    for (size_t at = 0; ok && at < build->words.length; at += strlen(build->words.data + at) + 1) {
        ok = array_push(&words, build->words.data + at, build->err);
    }
    ok = ok && array_push(&words, NULL, build->err) &&
         workspace_run(&build->workspace, words.items, output, &build->ending, build->err);
    free(words.items);
    text_truncate(&build->words, 0);
    return ok;
}

static bool run_nvcc(build *build) {
    TRY(run(build, &build->log));
    const char *refusal = strstr(text_string(&build->log), "nvcc fatal");
    return !refusal ||
           error_set(build->err, ERROR_INVALID, "nvcc cannot build for sm_%d: %.*s", build->compute_capability,
                     (int)(strchrnul(refusal, '\n') - build->log.data), build->log.data);
}

/* The two language switches only allow more, and CUTLASS needs them. */
static void begin_command(build *build, const char *stage) {
    const plan_kernel *kernel = build->kernel;
    const char *suffix = build->compute_capability >= 90 ? "a" : "";
    add_word(build, "%s", build->nvcc->path);
    add_word(build, "-gencode=arch=compute_%d%s,code=sm_%d%s", build->compute_capability, suffix,
             build->compute_capability, suffix);
    add_words(build, "--expt-relaxed-constexpr --extended-lambda -Wno-deprecated-gpu-targets");
    add_words(build, stage);

    bool has_standard = false;
    for (size_t i = 0; i < kernel->option_count; i++) {
        const char *option = kernel->options[i];
        has_standard |= string_starts_with(option, "-std") || string_starts_with(option, "--std");
        if (!nvcc_files_define(kernel, i) && !dialect_is_nvrtc_option(option)) {
            add_word(build, "%s", option);
        }
    }
    add_words(build, has_standard ? "" : "-std=c++17");
}

/* A command that fails is a result, and leaves `product` empty. */
static bool run_for_file(build *build, const char *name, text *product) {
    TRY(run_nvcc(build));
    return build->ending != PROGRAM_SUCCEEDED || workspace_read(&build->workspace, name, product, build->err) ||
           build->err->code == ERROR_NOT_FOUND;
}

static bool make_ptx(build *build, text *ptx) {
    TRY(nvcc_files_write(&build->workspace, build->kernel, build->err));
    begin_command(build, "-ptx " NVCC_MAIN_FILE " -o " PTX_FILE);
    return run_for_file(build, PTX_FILE, ptx);
}

/* Reads `.global .u64 VARIABLE = SYMBOL;` and blanks it, so that the module holds no address of a kernel. */
static void take_symbol(text *ptx, text *symbol) {
    char *variable = ptx->data ? strstr(ptx->data, " " NVCC_KERNEL_VARIABLE " = ") : NULL;
    if (variable) {
        const char *name = variable + strlen(" " NVCC_KERNEL_VARIABLE " = ");
        text_append_bytes(symbol, name, strcspn(name, ";\n"));
        char *before = memrchr(ptx->data, '\n', (size_t)(variable - ptx->data));
        char *line = before ? before + 1 : ptx->data;
        memset(line, ' ', strcspn(line, "\n"));
    }
}

/* With a symbol, the file's other kernels are not assembled. */
static bool assemble(build *build, const text *ptx, const char *symbol, text *cubin) {
    TRY(workspace_write(&build->workspace, PTX_FILE, text_string(ptx), ptx->length, build->err));
    begin_command(build, "-cubin " PTX_FILE " -o " CUBIN_FILE);
    if (symbol) {
        add_word(build, "--ptxas-options=--entry=%s", symbol);
    }
    return run_for_file(build, CUBIN_FILE, cubin);
}

static bool make_cubin(build *build, text *cubin, text *symbol) {
    text ptx = {0};
    bool ok = make_ptx(build, &ptx);
    take_symbol(&ptx, symbol);
    if (ok && ptx.length > 0 && symbol->length == 0) {
        text_printf(&build->log, "error: %s is not a __global__ function; a host function goes under \"call\"\n",
                    build->kernel->name);
    } else if (ok && ptx.length > 0) {
        ok = assemble(build, &ptx, text_string(symbol), cubin);
    }
    text_free(&ptx);
    return ok;
}

static void add_wraps(build *build) {
    const char opening[] = "\nTUNER_WRAP(";
    for (const char *at = code_text(CODE_SHARED_OBJECT); (at = strstr(at, opening)); at++) {
        const char *name = strchr(at, ' ') + 1;
        add_word(build, "-Xlinker=--wrap=%.*s", (int)string_word_length(name), name);
    }
}

static void add_libraries(build *build) {
    const plan_kernel *kernel = build->kernel;
    text libraries = {0};
    dialect_append_libraries(kernel->source, &libraries);
    add_words(build, text_string(&libraries));
    build->words.failed |= libraries.failed;
    text_free(&libraries);

    add_word(build, "-Xlinker=-rpath=%.*s../lib64", folder_length(build->nvcc), build->nvcc->path);
    add_word(build, "-Xlinker=-rpath=%.*s../lib", folder_length(build->nvcc), build->nvcc->path);
    for (size_t i = 0; i < kernel->option_count; i++) {
        if (string_starts_with(kernel->options[i], "-L/")) {
            add_word(build, "-Xlinker=-rpath=%s", kernel->options[i] + strlen("-L"));
        }
    }
}

/*
 * Only what the launcher reaches is linked, so `main` may need what is not there. Nothing else is exported, so that
 * variants which are loaded together share no static variable.
 */
static bool make_shared_object(build *build, text *library) {
    const char exports[] = "{ global: " TUNER_LAUNCHER_SYMBOL "; local: *; };\n";
    TRY(nvcc_files_write(&build->workspace, build->kernel, build->err));
    TRY(workspace_write(&build->workspace, EXPORTS_FILE, exports, strlen(exports), build->err));

    begin_command(build, "-shared " NVCC_MAIN_FILE " -o " LIBRARY_FILE " --default-stream=per-thread -cudart=shared "
                         "-Xcompiler=-O1,-fPIC,-fvisibility=hidden,-fno-gnu-unique,-ffunction-sections,-fdata-sections "
                         "-Xlinker=--gc-sections,--no-undefined,--as-needed,--enable-new-dtags "
                         "-Xlinker=--version-script=" EXPORTS_FILE);
    add_wraps(build);
    add_libraries(build);
    return run_for_file(build, LIBRARY_FILE, library);
}

bool nvcc_compile(const nvcc *nvcc, const plan_kernel *kernel, int compute_capability, binary *result, error *err) {
    build build = {nvcc, kernel, compute_capability, .err = err};
    TRY(build_open(&build));

    text code = {0};
    text symbol = {0};
    bool ok = kernel->is_launcher ? make_shared_object(&build, &code) : make_cubin(&build, &code, &symbol);
    text_append(&build.log, build.ending == PROGRAM_WAS_KILLED ? "error: nvcc was killed\n" : "");
    ok = ok && text_check(&symbol, err) &&
         binary_pack(COMPILER_NVCC, code.data, code.length, text_string(&symbol), text_string(&build.log), result, err);
    if (ok) {
        result->lacked_memory =
            build.ending == PROGRAM_WAS_KILLED || (code.length == 0 && log_lacks_memory(result->log));
    }

    text_free(&code);
    text_free(&symbol);
    build_close(&build);
    return ok;
}

static bool require_success(const build *build, const text *output) {
    return build->ending == PROGRAM_SUCCEEDED || error_set(build->err, ERROR_INVALID, "%s", text_string(output));
}

bool nvcc_try_out(const nvcc *nvcc, text *version, error *err) {
    build build = {nvcc, .err = err};
    TRY(build_open(&build));

    const char numbers[] = "release __CUDACC_VER_MAJOR__ __CUDACC_VER_MINOR__ __CUDACC_VER_BUILD__\n";
    add_word(&build, "%s", nvcc->path);
    add_words(&build, "-E " NVCC_MAIN_FILE);
    bool ok = workspace_write(&build.workspace, NVCC_MAIN_FILE, numbers, strlen(numbers), err) &&
              run(&build, &build.log) && require_success(&build, &build.log);

    const char *found = strstr(text_string(&build.log), "\nrelease ");
    for (const char *at = found ? found + strlen("\nrelease ") : ""; *at && *at != '\n'; at++) {
        text_append_bytes(version, *at == ' ' ? "." : at, 1);
    }
    build_close(&build);
    return ok;
}

bool nvcc_append_ptx(const nvcc *nvcc, const plan_kernel *kernel, int compute_capability, text *out, error *err) {
    build build = {nvcc, kernel, compute_capability, .err = err};
    TRY(build_open(&build));
    text ptx = {0};
    text symbol = {0};
    bool ok = make_ptx(&build, &ptx) && require_success(&build, &build.log);
    take_symbol(&ptx, &symbol);
    text_append(out, text_string(&ptx));
    text_free(&ptx);
    text_free(&symbol);
    build_close(&build);
    return ok;
}

/* A launcher's shared object does not give up its CUBIN, so that is built again. */
static bool write_cubin(build *build, const binary *compiled) {
    if (!build->kernel->is_launcher) {
        return workspace_write(&build->workspace, CUBIN_FILE, compiled->cubin, compiled->cubin_size, build->err);
    }
    text ptx = {0};
    text cubin = {0};
    bool ok = make_ptx(build, &ptx) && assemble(build, &ptx, NULL, &cubin) && require_success(build, &build->log);
    text_free(&ptx);
    text_free(&cubin);
    return ok;
}

bool nvcc_append_sass(const nvcc *nvcc, const plan_kernel *kernel, int compute_capability, const binary *compiled,
                      text *out, error *err) {
    build build = {nvcc, kernel, compute_capability, .err = err};
    TRY(workspace_open(&build.workspace, err));

    text program = {0};
    text listing = {0};
    bool ok = toolkit_find_program("nvdisasm", "", &program) ||
              error_set(err, ERROR_UNAVAILABLE,
                        "SASS takes the toolkit's nvdisasm, which was not found (put it on the PATH)");
    ok = ok && write_cubin(&build, compiled);
    add_word(&build, "%s", text_string(&program));
    add_words(&build, "--print-code " CUBIN_FILE);
    ok = ok && run(&build, &listing) && require_success(&build, &listing);

    text_append(out, text_string(&listing));
    text_free(&program);
    text_free(&listing);
    build_close(&build);
    return ok;
}
