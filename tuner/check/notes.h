/* What a user should know of a family that is not wrong with it. `tuner check` and `tuner tune` both say it. */
#ifndef TUNER_CHECK_NOTES_H
#define TUNER_CHECK_NOTES_H

#include <stdio.h>

#include "kernels/model/family.h"

/* A line for each parameter that is not searched, and for each source that nvcc must build. */
void family_print_notes(const family *family, FILE *out);

#endif
