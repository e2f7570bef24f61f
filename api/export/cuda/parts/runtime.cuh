/*
 * The sources with which tuner itself evaluates, loads and queues a plan. An export pastes each of them here, so they
 * must also compile as C++17, and include nothing else of tuner's.
 */
struct arena_block;
struct expr;
struct family;
struct step;

struct source {
    const char *path;
};

#include "base/arena.c"
#include "base/array.c"
#include "base/chars.c"
#include "base/error.c"
#include "base/text.c"
#include "kernels/expr/evaluate.c"
#include "kernels/expr/operators.c"
#include "kernels/expr/value.c"
#include "kernels/model/collective.c"
#include "kernels/model/element.c"
#include "kernels/plan/collectives.c"
#include "kernels/plan/limits.c"
#include "kernels/plan/operations.c"
#include "kernels/plan/planner.c"
#include "kernels/runtime/driver.c"
#include "kernels/runtime/launch.c"
#include "kernels/runtime/loaded_plan.c"
#include "kernels/runtime/operands.c"

#include "cuda/parts/dispatch.cuh"
