/*
 * T1, the format in which Kernel Tuner, KTT and BAT describe a tuning problem, translated into a manifest.
 * docs/formats.md gives the correspondence. The document learns the line that each part of the manifest came from.
 */
#ifndef KERNELS_MANIFEST_T1_T1_H
#define KERNELS_MANIFEST_T1_T1_H

#include "base/document.h"

bool t1_recognise(const json_t *root);

/* A new manifest with the name, the shape, the parameters and the constraints. It needs no kernel. */
json_t *t1_translate_space(document *document, error *err);

/* Adds the source, the buffers, the launch and its verification. Fails, naming the cause, on what cannot be tuned. */
bool t1_translate_kernel(document *document, json_t *manifest, error *err);

#endif
