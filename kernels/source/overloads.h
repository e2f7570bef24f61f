/* A kernel and the host function that launches it often share a name, which then is no expression by itself. */
#ifndef KERNELS_SOURCE_OVERLOADS_H
#define KERNELS_SOURCE_OVERLOADS_H

#include "base/text.h"
#include "kernels/model/source.h"

/*
 * Appends the name; but in a cast to its type where the source defines several functions of that name, just one of
 * which is of the wanted kind. Any other doubt is left for the compiler to report.
 */
void overload_append_name(const source *source, const char *name, bool is_launcher, text *out);

#endif
