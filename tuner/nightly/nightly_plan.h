/* What a nightly run is to cover, and for how long. docs/nightly.md defines the file. */
#ifndef TUNER_NIGHTLY_NIGHTLY_PLAN_H
#define TUNER_NIGHTLY_NIGHTLY_PLAN_H

#include "base/array.h"
#include "kernels/model/trial.h"

typedef struct {
    family *family;
    const shape *shapes;
    size_t shape_count;
    const shape_range *ranges;
    size_t range_count;
    bool lists_shapes; /* Otherwise both are the family's own, and every stored winner and range is covered too. */
    l2_state l2;
} planned_family;

/* One job array of Slurm. */
typedef struct {
    const char *name;
    int64_t task_count;
    const char **options; /* For sbatch. */
    size_t option_count;
} gpu_type;
typedef ARRAY(gpu_type) gpu_type_list;

enum {
    GPU_TYPE_MAX_TASKS = 1000,
    GPU_TYPE_MAX_NAME = 48
};

/* It goes into the names of jobs and files, so it has only letters, digits and _ - . + */
bool gpu_type_name_is_valid(const char *name);

typedef struct {
    arena arena;
    double budget_s;
    double threshold; /* 0.03 for 3%. */
    int64_t max_missed;
    ARRAY(planned_family) families;

    double queue_wait_s;
    gpu_type_list gpu_types;
} nightly_plan;

/* A NULL path gives the defaults, with every installed family. Free the result even on failure. */
bool nightly_plan_load(const char *path, nightly_plan *result, error *err);
void nightly_plan_free(nightly_plan *plan);

/* Of any planned shape or range. */
int nightly_plan_most_ranks(const nightly_plan *plan);

#endif
