/* tuner's own evaluator, planner and launcher, as text for an exported file. parts/runtime.cuh lists the sources. */
#ifndef API_EXPORT_CUDA_RUNTIME_CODE_H
#define API_EXPORT_CUDA_RUNTIME_CODE_H

#include "base/text.h"

/* Their namespace. The inner one keeps two exported files from clashing when they are linked. */
#define RUNTIME_OPENING "namespace TUNER_RUNTIME { namespace {\n"
#define RUNTIME_CLOSING "} }\n"

/* Code that uses the runtime goes between these two, where the macro TUNER_RUNTIME is defined. */
bool runtime_code_begin(text *out, error *err);
void runtime_code_end(text *out);

#endif
