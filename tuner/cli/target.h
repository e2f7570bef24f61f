/* The problem that an offline command is about: FAMILY, --shape and --arch. */
#ifndef TUNER_CLI_TARGET_H
#define TUNER_CLI_TARGET_H

#include "kernels/model/problem.h"
#include "tuner/cli/command.h"

/* clang-format off */
#define OPTION_SHAPE {.name = "shape", .value = "S", .help = "such as batch=640,n=512 (default: the family's first)"}
#define OPTION_ARCH {.name = "arch", .value = "ARCH", .help = "a typical GPU of this architecture (default: sm_90)"}
/* clang-format on */

/* Gives the family, which `result` borrows. */
family *target_open(const arguments *arguments, problem *result, error *err);

/* A typical GPU of an architecture, named after it. NULL gives the default. */
bool target_gpu(const char *architecture, gpu_model *result, error *err);

/* The first of the family's shapes; without any, the smallest that it takes. */
shape target_first_shape(const family *family);

#endif
