#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/table.h"
#include "base/version.h"
#include "db/store/store.h"
#include "kernels/compile/nvcc.h"
#include "kernels/compile/nvrtc.h"
#include "tuner/cli/command.h"
#include "tuner/workers/devices.h"

enum {
    MAX_LINES = MAX_DEVICES + 9
};

typedef struct {
    const char *subject;
    bool ok;
    text detail;
} report_line;

typedef struct {
    report_line lines[MAX_LINES];
    size_t count;
} report;

static text *add_line(report *report, const char *subject, bool ok) {
    report->lines[report->count] = (report_line){subject, ok, {0}};
    return &report->lines[report->count++].detail;
}

static bool check_gpus(report *report) {
    device_list devices;
    error problem;
    if (!devices_list(&devices, &problem)) {
        text_append(add_line(report, "gpu", false), problem.message);
        return false;
    }

    text_append(add_line(report, "driver", true), devices.cards[0].driver);
    for (size_t i = 0; i < devices.count; i++) {
        const gpu_model *gpu = &devices.cards[i].gpu;
        text_printf(add_line(report, "gpu", true),
                    "%zu: %s, compute capability %d.%d, %d SMs, %d bytes of shared memory", i, gpu->name,
                    gpu->compute_capability / 10, gpu->compute_capability % 10, gpu->sm_count,
                    gpu->shared_memory_limit);
    }

    bool traced = devices.no_trace.code == ERROR_NONE;
    text_printf(add_line(report, "cupti", traced), "%s%s",
                traced ? "times trials" : "CUDA events will time trials: ", traced ? "" : devices.no_trace.message);
    return true;
}

static void check_nvcc(const char *include_folder, report *report) {
    nvcc found;
    nvcc_find(include_folder, &found);
    text version = {0};
    error problem;
    if (nvcc_try_out(&found, &version, &problem)) {
        text_printf(add_line(report, "nvcc", true), "%s, %s", text_string(&version), found.path);
    } else {
        text_printf(add_line(report, "nvcc", false), "%.*s; only sources with host code need it",
                    (int)strcspn(problem.message, "\n"), problem.message);
    }
    text_free(&version);
}

static bool check_compiler(report *report, bool *suits_driver) {
    error problem;
    nvrtc *found = nvrtc_open(&problem);
    if (!found) {
        text_append(add_line(report, "nvrtc", false), problem.message);
        return false;
    }
    text_printf(add_line(report, "nvrtc", true), "%s, %s", nvrtc_version(found), nvrtc_library_path(found));

    *suits_driver = nvrtc_suits_driver(found, &problem);
    if (!*suits_driver) {
        text_append(add_line(report, "versions", false), problem.message);
    }

    const char *headers = nvrtc_include_folder(found);
    text_append(add_line(report, "headers", headers[0] != '\0'),
                headers[0] ? headers : "the toolkit's were not found (set CUDA_HOME); built-in families need none");
    check_nvcc(headers, report);
    nvrtc_close(found);
    return true;
}

static void check_storage(const char *database, report *report) {
    error problem;
    store *opened = store_open(database, STORE_READ_IF_ANY, &problem);
    text_printf(add_line(report, "database", opened != NULL), "%s%s", opened ? store_path(opened) : problem.message,
                opened && !store_exists(opened) ? " (not created yet)" : "");
    store_close(opened);

    text cache = {0};
    bool known = folder_for_cache(&cache, &problem);
    text_append(add_line(report, "cache", known), known ? text_string(&cache) : problem.message);
    text_free(&cache);
}

static bool print_json(const report *report, bool can_compile, bool can_tune, error *err) {
    json_t *findings = json_array();
    for (size_t i = 0; i < report->count; i++) {
        const report_line *found = &report->lines[i];
        json_array_append_new(findings, json_pack("{ss sb so?}", "subject", found->subject, "ok", found->ok, "detail",
                                                  json_string(text_string(&found->detail))));
    }
    return command_print_json(json_pack("{ss sb sb so}", "version", TUNER_VERSION, "can_compile", can_compile,
                                        "can_tune", can_tune, "findings", findings),
                              err);
}

static bool print_table(const report *report, bool can_compile, bool can_tune, error *err) {
    table rows = table_begin("<tuner|<|<" TUNER_VERSION);
    for (size_t i = 0; i < report->count; i++) {
        text_append(table_cell(&rows), report->lines[i].subject);
        text_append(table_cell(&rows), report->lines[i].ok ? "ok" : "no");
        text_append(table_cell(&rows), text_string(&report->lines[i].detail));
    }

    text out = {0};
    table_finish(&rows, &out);
    printf("%s\nThis machine can %s%sserve and export results.\n", text_string(&out), can_tune ? "tune, " : "",
           can_compile ? "check families, " : "");
    bool ok = text_check(&out, err);
    text_free(&out);
    return ok;
}

static bool run(const arguments *arguments, error *err) {
    report found = {0};
    bool has_gpu = check_gpus(&found);
    bool suits_driver = false;
    bool can_compile = check_compiler(&found, &suits_driver);
    check_storage(argument_value(arguments, "db"), &found);

    bool ok = (argument_given(arguments, "json") ? print_json : print_table)(&found, can_compile,
                                                                             has_gpu && suits_driver, err);
    for (size_t i = 0; i < found.count; i++) {
        text_free(&found.lines[i].detail);
    }
    return ok;
}

const command doctor_command = {
    .name = "doctor",
    .summary = "Show what this machine has, and what it lacks",
    .options = (const option[]){OPTION_DB, OPTION_JSON, {0}},
    .run = run,
};
