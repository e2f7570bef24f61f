/* The options that say what to compile or tune: FAMILY, --shape, --arch and those of the compile pool. */
#ifndef TUNER_CLI_TARGET_H
#define TUNER_CLI_TARGET_H

#include "base/array.h"
#include "kernels/model/problem.h"
#include "tuner/cli/command.h"

/* clang-format off */
#define OPTION_SHAPE {.name = "shape", .value = "S", .help = "such as batch=640,n=512 (default: the family's first)"}
#define OPTION_ARCH {.name = "arch", .value = "ARCH", .help = "a typical GPU of this architecture (default: sm_90)"}
#define OPTION_SHAPES {.name = "shape", .value = "S", .help = "such as n=2^20 (default: the family's)", .repeats = true}
#define OPTION_JOBS {.name = "jobs", .value = "N", .help = "compile workers (default: one per processor)"}
#define OPTION_COMPILE_TIMEOUT {.name = "compile-timeout", .value = "TIME", .help = "for one kernel (default: 10m)"}
/* clang-format on */

typedef ARRAY(shape) shape_list;

/* Unless it is there already. */
bool shape_list_add(shape_list *shapes, const shape *added, error *err);

/* Gives the family, which `result` borrows. */
family *target_open(const arguments *arguments, problem *result, error *err);

/* A typical GPU of an architecture, named after it. NULL gives the default. */
bool target_gpu(const char *architecture, gpu_model *result, error *err);

/* The first of the family's shapes; without any, the start of its first range, or the smallest that it takes. */
shape target_first_shape(const family *family);

/* Each --shape, once; without any, the family's own. Free the items even on failure. */
bool target_shapes(const arguments *arguments, const family *family, shape_list *result, error *err);

bool target_pool_options(const arguments *arguments, size_t *workers, double *limit_s, error *err);

#endif
