/* A kernel with its tunables: what a manifest says, checked and parsed. It never changes once loaded. */
#ifndef KERNELS_MODEL_FAMILY_H
#define KERNELS_MODEL_FAMILY_H

#include "base/digest.h"
#include "kernels/expr/expr.h"
#include "kernels/model/source.h"
#include "kernels/model/step.h"

enum {
    FAMILY_MAX_NAME = 63,
    FAMILY_MAX_DIMENSIONS = 16,
    FAMILY_MAX_CHOICES = 1024,
    FAMILY_MAX_PARAMETERS = 64,
    FAMILY_MAX_SCALARS = 16,
    FAMILY_MAX_VALUES = 65535,
    FAMILY_MAX_DEFAULTS = 1024,
    FAMILY_MAX_BUFFERS = 64,
    FAMILY_MAX_CASES = 32,
    FAMILY_MAX_STEP_IDS = STEP_MAX_IDS,
    FAMILY_MAX_RANKS = 64,
    FAMILY_MAX_MIB = 256, /* Of memory, for its sources and expressions. */
};

/* Where a family's expressions find their names. */
enum {
    SLOT_COMPUTE_CAPABILITY,
    SLOT_SM_COUNT,
    SLOT_SHARED_MEMORY_LIMIT,
    SLOT_ELEMENT_INDEX, /* The `i` of a formula. */
    SLOT_RANK,
    SLOT_GIVEN_COUNTS,
    SLOT_FIRST_DIMENSION = 8, /* A named choice is bound as its string. */
    SLOT_FIRST_PARAMETER = SLOT_FIRST_DIMENSION + FAMILY_MAX_DIMENSIONS,
    SLOT_FIRST_SCALAR = SLOT_FIRST_PARAMETER + FAMILY_MAX_PARAMETERS,
};

/* One value per dimension, in the manifest's order; a named choice is its position. Unused entries are 0. */
typedef struct {
    int64_t values[FAMILY_MAX_DIMENSIONS];
} shape;

/* The shapes whose given dimensions are multiples of `step` from `low` to `high`. The others take their defaults. */
typedef struct {
    bool given[FAMILY_MAX_DIMENSIONS];
    shape low;
    shape high;
    shape step;
} shape_range;

/* One position per parameter, in its list of values. Unused entries are 0. */
typedef struct {
    uint16_t index[FAMILY_MAX_PARAMETERS];
} config;

typedef struct {
    const char *name;
    const char **choices; /* NULL for an integer. */
    size_t choice_count;
    int64_t min;
    int64_t max;
    bool exact; /* Set for every named choice too. */
    bool has_default;
    int64_t default_value;
    const expr *default_formula; /* In place of that value, where it depends on earlier dimensions. */
    const char *default_source;
} dimension;

typedef struct {
    const char *name;
    const value *values; /* Distinct, of one kind, never lists, in the manifest's order. */
    size_t value_count;
} parameter;

typedef struct {
    const char *source;
    const expr *condition;
} constraint;

/* One of the configurations that a family's default can be. */
typedef struct {
    const expr *condition; /* Of the shape and the GPU; NULL for always. */
    config config;
} default_case;

typedef enum {
    ROLE_INPUT,
    ROLE_OUTPUT,
    ROLE_INOUT,
    ROLE_SCRATCH,
    ROLE_CHECK,
    ROLE_RESIDUAL,
    ROLE_COUNT
} buffer_role;
extern const char *const buffer_role_names[ROLE_COUNT];

/* A .npy or raw file of elements. It is read again when needed, and must then have the same digest. */
typedef struct data_file {
    const char *path;     /* As the manifest spells it. */
    const char *location; /* NULL in a family that came from a revision. */
    digest digest;
    const struct data_file *next;
} data_file;

/* Fingerprints hold these numbers, so new kinds go last. */
typedef enum {
    FILL_DEFAULT,
    FILL_CONSTANT,
    FILL_UNIFORM,
    FILL_NORMAL,
    FILL_INTEGERS,
    FILL_FILE,
    FILL_FORMULA,
    FILL_ANYTHING, /* Expected of a buffer that is not checked. */
    FILL_EXTERNAL  /* Drawn by an external reference, and like none of the others. */
} fill_kind;

typedef struct {
    fill_kind kind;
    double a;                   /* The constant, the low end or the mean. */
    double b;                   /* The high end or the deviation. */
    const expr *expressions[2]; /* Where they depend on the shape; see fill_evaluate. */
    const data_file *file;
    const expr *formula;
    const char *formula_source;
} fill;

typedef struct {
    bool is_stated; /* Else one follows from the type and the outputs' scale. */
    double relative;
    double absolute;
    int scale_buffer; /* What `relative` is relative to, or -1 for the expected element. */
    double scale;     /* Of the outputs, in place of the measured one; or 0. */
} tolerance;

/* The elements of an output that hold no result. */
typedef struct {
    bool is_unwritten; /* Those that the reference leaves alone. */
    fill where;        /* Or those at which this formula holds. */
} padding;

typedef struct {
    const char *name;
    buffer_role role;
    const expr *type;
    const expr **extents;
    size_t extent_count;
    bool is_flat; /* Its count is one expression, and no list of extents. */
    fill fill;
    fill expected;       /* FILL_DEFAULT leaves it to the reference or the checker. */
    tolerance tolerance; /* If stated, it replaces the family's and the cases'. */
    padding padding;
    int alignment; /* 0 for the element's size. */
    bool zeroed;
} buffer;

static inline bool buffer_is_read(const buffer *buffer) {
    return buffer->role == ROLE_INPUT || buffer->role == ROLE_INOUT;
}

static inline bool buffer_is_written(const buffer *buffer) {
    return buffer->role == ROLE_OUTPUT || buffer->role == ROLE_INOUT;
}

/* Whether an application that runs the family passes it. */
static inline bool buffer_is_operand(const buffer *buffer) {
    return buffer_is_read(buffer) || buffer_is_written(buffer);
}

typedef struct {
    const char *name;
    const expr *condition; /* NULL for always. */
    fill *fills;           /* One per buffer. */
    fill *expected;        /* Likewise. */
    step_list steps;
    tolerance tolerance;
} input_case;

/* Another way to the same outputs, such as a vendor's routine, which `tuner bench` times beside the variants. */
typedef struct {
    const char *name;
    step_list steps;
} baseline;

/* How a family spans GPUs; see ranks.h. */
typedef struct {
    bool exist;
    size_t world_dimension;
    const expr *counts; /* With their total, or NULL. */
    const expr *total;
    const expr *nccl[NCCL_SETTING_COUNT];

    /* These two are set only in a view. */
    int rank;
    value given_counts; /* An application's list, or 0 for the manifest's. */
} rank_layout;

typedef struct family {
    arena arena;
    const char *name;
    const char *description;

    /* The manifest and its sources' digests as compact JSON: all that lookups need. See manifest.h. */
    const char *revision;
    digest revision_id;
    const char *origin; /* The real path of its manifest. NULL for one that is built in, or came from a revision. */

    dimension dimensions[FAMILY_MAX_DIMENSIONS];
    size_t dimension_count;
    shape *shapes;
    size_t shape_count;
    shape_range *ranges;
    size_t range_count;
    rank_layout ranks;

    parameter parameters[FAMILY_MAX_PARAMETERS];
    size_t parameter_count;
    constraint *constraints; /* Those that say what is legal, and then those that only prune the search. */
    size_t constraint_count;
    size_t prune_count;
    default_case *defaults; /* At least one; problem_default chooses. */
    size_t default_count;
    config default_config; /* The last of them, for wherever the shape is unknown or the parameters do not matter. */
    uint64_t unused_parameters; /* A bit for each that reaches no kernel and no launch, and so is not searched. */
    value scalars[FAMILY_MAX_SCALARS];
    const char *scalar_names[FAMILY_MAX_SCALARS];
    size_t scalar_count;

    const source *sources;
    const data_file *data_files;
    const char **options;
    size_t option_count;
    macro *macros;
    size_t macro_count;
    buffer *buffers;
    size_t buffer_count;
    step_list steps; /* Empty in a family that only carries another tuner's results. */

    const char *untunable; /* Why a T1 file gave no steps, or NULL. */
    step_list reference;
    bool default_is_reference;      /* The reference is then the family's own steps. */
    const char *external_reference; /* What tells apart the programs that may be the reference instead, or NULL. */
    step_list checker;
    input_case *cases; /* At least one. */
    size_t case_count;

    baseline *baselines;
    size_t baseline_count;

    const expr *work_bytes; /* Either may be NULL. */
    const expr *work_flops;
} family;

void family_free(family *family);

static inline bool family_has_reference(const family *family) {
    return family->reference.count > 0 || family->external_reference;
}

/* The position of what has this name, or -1. */
int family_find_dimension(const family *family, const char *name);
int family_find_parameter(const family *family, const char *name);
int family_find_buffer(const family *family, const char *name);

/* Fails, saying why, when the family has no steps to run. */
bool family_check_tunable(const family *family, error *err);

/* Makes a family's name of any other: "blur::rows<float>" gives "blur_rows_float". */
void family_name_from(const char *given, char name[FAMILY_MAX_NAME + 1]);

#endif
