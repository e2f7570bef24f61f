/* What the writer of each format is given, and what they all use. */
#ifndef API_EXPORT_WRITER_WRITER_H
#define API_EXPORT_WRITER_WRITER_H

#include <stdio.h>

#include "db/lookup/family_index.h"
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
    gpu_model card; /* If it has a compute capability, only that is served, and by this card if no model has it. */
    const char *leaderboard; /* Of a submission. */

    interconnect interconnect; /* Whose winners answer. INTERCONNECT_NONE for the strongest that has one. */
    const char *revision;      /* For the header of one family: that of this code, and not of the sources at hand. */

    size_t max_configs; /* Of each family, in formats that hold code. 0 for all. */
    text *notes;        /* Gets a line for each family on what that costs. May be NULL. */
} export_request;

/* A request, with its names resolved. */
typedef struct {
    store *store;
    const export_request *request;
    catalog families;
    gpu_list gpus;
} export_selection;

/* The code whose winners go into a header: the named revision, the sources at hand, or else the current revision. */
family *export_open_family(store *store, const export_request *request, const char *name, error *err);

/* family_index_build, kept to the request's `max_configs`. */
family_index *export_build_index(const export_selection *selection, family *family, error *err);

bool export_put(const text *text, FILE *out, error *err);

#endif
