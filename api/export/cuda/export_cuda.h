/* The format `cuda`; see standalone.h. */
#ifndef API_EXPORT_CUDA_EXPORT_CUDA_H
#define API_EXPORT_CUDA_EXPORT_CUDA_H

#include "api/export/writer/writer.h"

/* Whether the request's origins and shapes suit its format. */
bool export_check_sources(const export_request *request, bool format_holds_sources, error *err);

bool export_write_cuda(const export_selection *selection, FILE *out, error *err);

#endif
