/* The format `header`; see header.h. */
#ifndef API_EXPORT_HEADER_EXPORT_HEADER_H
#define API_EXPORT_HEADER_EXPORT_HEADER_H

#include "api/export/writer/writer.h"

bool export_write_header(const export_selection *selection, FILE *out, error *err);

#endif
