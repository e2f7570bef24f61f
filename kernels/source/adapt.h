/* Fits a source that was written for nvcc to tuning, so that its author need not. Every line keeps its number. */
#ifndef KERNELS_SOURCE_ADAPT_H
#define KERNELS_SOURCE_ADAPT_H

#include "kernels/model/family.h"

/*
 * Sets aside each #define of one of the family's macros, which would override the value being tried. In a whole
 * program, one with `main` or a <<<launch>>>, it also blanks the host's functions and variables, which NVRTC refuses.
 */
bool adapt_files(family *family, header *files, size_t count, error *err);

#endif
