/*
 * libtuner runs the variants that `tuner tune` chose, on your device buffers and your stream. C99 and C++.
 *
 * Any function may be called from any thread, but tuner_close only when all others have returned. None prints or
 * exits. Families, shapes and options are spelt as on the command line: "qr" or a folder, "batch=640,n=512",
 * "l2=warm". NULL stands for no shape, or no options.
 */
#ifndef TUNER_LIBRARY_H
#define TUNER_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    TUNER_OK = 0,
    TUNER_ERROR_INVALID = 1,     /* An argument or a file is wrong. */
    TUNER_ERROR_NOT_FOUND = 2,   /* There is no such file, family or device, or no legal configuration. */
    TUNER_ERROR_UNAVAILABLE = 3, /* This machine lacks a working GPU, or NVRTC. */
    TUNER_ERROR_LIMIT = 4,       /* The GPU declined: too little memory, or a launch beyond its limits. */
    TUNER_ERROR_DEVICE = 5,      /* Another CUDA call failed. */
    TUNER_ERROR_SYSTEM = 6       /* Host memory, the disk, the database. */
} tuner_status;

/* Written when a call fails. Pass NULL to do without. */
typedef struct {
    char message[1024];
} tuner_error;

/* Of the loaded library, such as "0.1.0". */
const char *tuner_version(void);

/* Tuned results, and all that has been prepared from them. */
typedef struct tuner_results tuner_results;

/*
 * Opens a database, a JSON Lines export, or a server's URL. NULL is the server in $TUNER_SERVER, if any, and the
 * database that the command line takes by default. Shapes with no exact answer are recorded there for `tuner nightly`.
 */
tuner_status tuner_open(const char *path, tuner_results **results, tuner_error *failure);

/* Fails, saying why, if the latest request to the results' server failed. Answers then come from what is at hand. */
tuner_status tuner_check_server(const tuner_results *results, tuner_error *failure);

/*
 * Waits for the GPU, and frees the plans. Call it before their contexts end, after the last graph launch, and while no
 * stream of theirs is being captured.
 */
void tuner_close(tuner_results *results);

/* Reads the family and its results again, for later lookups and plans. The plans that you have stay as they are. */
tuner_status tuner_reload(tuner_results *results, const char *family, tuner_error *failure);

/*
 * What `tuner best --json` answers; release it with tuner_free. It needs no GPU if the options name one.
 * Options: gpu, whole_name, cc, sm_count, shared_memory_limit; or device; l2, alignment, interconnect.
 */
tuner_status tuner_lookup(tuner_results *results, const char *family, const char *shape, const char *options,
                          char **json, tuner_error *failure);

/* Each element type, with its name in NumPy, PyTorch and CuPy: "i8=int8 u8=uint8 ...". */
const char *tuner_element_types(void);

/* Reads an integer dimension's value as a shape may spell it: "1_048_576", "2^20", "1e6". The name is for a failure. */
tuner_status tuner_parse_extent(const char *name, const char *text, int64_t *extent, tuner_error *failure);

/* The form of a dense, row-major array. */
typedef struct {
    const char *type; /* "f32" */
    size_t rank;
    const int64_t *extents;
} tuner_array;

/*
 * The shape at which the family's `input` and `inout` buffers, in the manifest's order, are these arrays. `known`
 * holds any dimensions that you fix yourself. Release *shape with tuner_free.
 */
tuner_status tuner_infer_shape(tuner_results *results, const char *family, const char *known, const tuner_array *inputs,
                               size_t input_count, char **shape, tuner_error *failure);

/*
 * For a binding's shape functions: JSON with the family's dimensions and scalars, and the types and extents of a call's
 * buffers as expressions. A node is [operator, operands...], and ["name", "n"] a dimension. The options, those of
 * tuner_lookup, matter only where an extent depends on the GPU. Release it with tuner_free.
 */
tuner_status tuner_signature(tuner_results *results, const char *family, const char *options, char **json,
                             tuner_error *failure);

void tuner_free(char *string);

/* The winner for one shape, compiled and loaded in one context. It belongs to its results. */
typedef struct tuner_plan tuner_plan;

/*
 * Looks up the winner for the GPU of the thread's current context, compiles what the cache on disk lacks, and loads
 * it. One that cannot launch there gives way to the next answer. Asking again gives the same plan.
 *
 * Options: device, for that GPU's primary context instead; l2, alignment, interconnect. A shape with several ranks
 * needs rank, and may take each rank's share of the work: "rank=1,counts=(3,0,2)".
 */
tuner_status tuner_prepare(tuner_results *results, const char *family, const char *shape, const char *options,
                           tuner_plan **plan, tuner_error *failure);

/* JSON with the lookup's answer, and the buffers and scalars that a call takes. It lives as long as the plan. */
const char *tuner_plan_json(const tuner_plan *plan);
size_t tuner_plan_scratch_bytes(const tuner_plan *plan);

typedef enum {
    TUNER_SCALAR_INTEGER = 0, /* Also for truth values. */
    TUNER_SCALAR_REAL = 1
} tuner_scalar_kind;

typedef struct {
    const char *name;
    tuner_scalar_kind kind;
    union {
        int64_t integer;
        double real;
    } value;
} tuner_scalar;

/* Nothing has touched the scratch since this plan last ran on it, so it need not be cleared. */
#define TUNER_SCRATCH_KEPT 1U
/* The call returns only when the stream has done its work. */
#define TUNER_WAIT 2U

#define TUNER_SCRATCH_ALIGNMENT 256

/* Start from zeros, and set `size`. Later versions add members at the end. */
typedef struct {
    size_t size; /* sizeof(tuner_call) */

    /* Device addresses of the `input`, `output` and `inout` buffers, in the manifest's order. */
    void *const *buffers;
    size_t buffer_count;

    void *stream; /* A cudaStream_t or CUstream of the plan's context. NULL is the legacy default stream. */

    const tuner_scalar *scalars; /* One that is left out has the manifest's value. */
    size_t scalar_count;

    void *scratch; /* With NULL, the library provides it. */
    size_t scratch_bytes;

    uint64_t flags;

    void *communicator; /* An ncclComm_t, for a shape with several ranks. Each of them makes the same call. */
} tuner_call;

/*
 * Queues the plan on the stream, which may be capturing. Buffers that lack the winner's alignment go to the next answer
 * that is known to take them, or else are TUNER_ERROR_INVALID. A call with that status has queued nothing.
 */
tuner_status tuner_run(tuner_plan *plan, const tuner_call *call, tuner_error *failure);

#ifdef __cplusplus
}
#endif

#endif
