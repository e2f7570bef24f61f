/* The formats that hold results as data. */
#ifndef API_EXPORT_DATA_EXPORT_DATA_H
#define API_EXPORT_DATA_EXPORT_DATA_H

#include "api/export/writer/writer.h"

bool export_write_lines(const export_selection *selection, FILE *out, error *err);
bool export_write_csv(const export_selection *selection, FILE *out, error *err);
bool export_write_t4(const export_selection *selection, FILE *out, error *err);

#endif
