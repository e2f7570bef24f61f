/* Collectives and the settings of a communicator, with their names in manifests. */
#ifndef KERNELS_MODEL_COLLECTIVE_H
#define KERNELS_MODEL_COLLECTIVE_H

typedef enum {
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_KIND_COUNT
} collective_kind;
extern const char *const collective_names[COLLECTIVE_KIND_COUNT]; /* "all_gather", ... */

/* In the order of ncclRedOp_t. */
typedef enum reduction {
    REDUCTION_SUM,
    REDUCTION_PRODUCT,
    REDUCTION_MAXIMUM,
    REDUCTION_MINIMUM,
    REDUCTION_AVERAGE,
    REDUCTION_COUNT
} reduction;
extern const char *const reduction_names[REDUCTION_COUNT]; /* "sum", "prod", ... */

typedef enum {
    NCCL_MIN_CTAS,
    NCCL_MAX_CTAS,
    NCCL_PROTOCOL,
    NCCL_ALGORITHM,
    NCCL_SETTING_COUNT
} nccl_setting;
extern const char *const nccl_setting_names[NCCL_SETTING_COUNT]; /* "min_ctas", ... */

/* Of a communicator. A zero, or an empty string, leaves the choice to NCCL. Equal settings have equal bytes. */
typedef struct {
    int min_ctas;
    int max_ctas;
    char protocol[16];
    char algorithm[16];
} nccl_settings;

#endif
