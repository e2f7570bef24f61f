/* Writes stored results in one of several formats. A new format is a file with its writer, and a row in export.c. */
#ifndef API_EXPORT_EXPORT_H
#define API_EXPORT_EXPORT_H

#include "api/export/writer/writer.h"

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

#endif
