/* The default of a T1 problem. Files give none, or one that breaks their own conditions, and a reference must run. */
#ifndef KERNELS_MANIFEST_T1_DEFAULT_H
#define KERNELS_MANIFEST_T1_DEFAULT_H

#include "kernels/model/family.h"

/* The legal configuration nearest to the file's own defaults. `family` is the translation of its space. */
config t1_choose_default(const json_t *root, const family *family);

#endif
