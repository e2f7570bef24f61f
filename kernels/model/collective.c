#include "kernels/model/collective.h"

const char *const collective_names[COLLECTIVE_KIND_COUNT] = {"all_gather", "all_reduce", "reduce_scatter", "broadcast"};
const char *const reduction_names[REDUCTION_COUNT] = {"sum", "prod", "max", "min", "avg"};
const char *const nccl_setting_names[NCCL_SETTING_COUNT] = {"min_ctas", "max_ctas", "protocol", "algorithm"};
