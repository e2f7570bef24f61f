/* Writes stored results in one of several formats. A new format is a file with its writer, and a row in export.c. */
#ifndef API_EXPORT_EXPORT_H
#define API_EXPORT_EXPORT_H

#include <stdio.h>

#include "db/lookup/gpus.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/trial.h"

typedef struct {
    const char *format;          /* NULL for the header. */
    const char *const *families; /* With none, every family that is stored or installed. */
    size_t family_count;
    const char *const *gpus; /* With none, every model. Names may be abbreviated. */
    size_t gpu_count;
    l2_state l2;   /* For formats that hold one state of L2. */
    bool trials;   /* Every trial, the history and the reports too. */
    int64_t since; /* Leaves out the trials, history and reports before this moment. */

    /* For formats that hold sources. A request from another machine has no origins, and gets no sources. */
    const char *const *family_origins; /* For each of `families`, its name again or its folder. */
    const char *const *shapes;         /* With none, the tuned ones. */
    size_t shape_count;

    interconnect interconnect; /* Whose winners answer. INTERCONNECT_NONE for the strongest that has one. */
    const char *revision;      /* For the header of one family: that of this code, and not of the sources at hand. */
} export_request;

/* A request, with its names resolved. */
typedef struct {
    store *store;
    const export_request *request;
    catalog families;
    gpu_list gpus;
} export_selection;

typedef struct {
    const char *name;
    const char *media_type;
    const char *file_name;
    bool holds_trials;
    bool (*write)(const export_selection *selection, FILE *out, error *err);
} export_format;

const export_format *export_find_format(const export_request *request, error *err);

/* From one moment of the database. */
bool export_write(store *store, const export_request *request, FILE *out, error *err);

/* The code whose winners go into a header: the named revision, the sources at hand, or else the current revision. */
family *export_open_family(store *store, const export_request *request, const char *name, error *err);

/* For the writers. */
bool export_check_sources(const export_request *request, bool format_holds_sources, error *err);
bool export_put(const text *text, FILE *out, error *err);
bool export_write_header(const export_selection *selection, FILE *out, error *err);
bool export_write_cuda(const export_selection *selection, FILE *out, error *err);
bool export_write_lines(const export_selection *selection, FILE *out, error *err);
bool export_write_csv(const export_selection *selection, FILE *out, error *err);
bool export_write_t4(const export_selection *selection, FILE *out, error *err);

#endif
