/* Why a call failed. A function that can fail takes an `error *` last, and fills it when it returns false or NULL. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef enum {
    ERROR_NONE,
    ERROR_INVALID,     /* The input is wrong: a manifest, a shape, a file. */
    ERROR_USAGE,       /* The command line is wrong. */
    ERROR_NOT_FOUND,   /* The input is well formed, but names nothing that exists. */
    ERROR_UNAVAILABLE, /* This machine lacks something: a GPU, NVRTC. */
    ERROR_LIMIT,       /* More was asked than the device or a documented limit allows. */
    ERROR_DEVICE,      /* A CUDA call failed; the context may be lost. */
    ERROR_SYSTEM,      /* Memory, disk, a process, the database. */
    ERROR_TRANSPORT,   /* NCCL lost a peer, or lacks something of the host's. No kernel is to blame. */
} error_code;

typedef struct {
    error_code code;
    char field[64]; /* The query field at fault, or empty. */
    char message[1024];
} error;

void error_format(error *err, error_code code, const char *format, ...) PRINTF_LIKE(3);
void error_format_errno(error *err, const char *format, ...) PRINTF_LIKE(2);
void error_format_prefix(error *err, const char *format, ...) PRINTF_LIKE(2);
void error_name_field(error *err, const char *field);

/* Lets the macros below stand alone as statements, while compilers still see that they are false. */
static inline bool error_raised(void) {
    return false;
}

/* Each is false, so that a failing path is one line: `return error_set(err, ERROR_INVALID, "...", ...);` */
#define error_set(err, code, ...) (error_format(err, code, __VA_ARGS__), error_raised())
#define error_out_of_memory(err) error_set(err, ERROR_SYSTEM, "out of memory")
/* An ERROR_SYSTEM that ends in ": " and what errno says. */
#define error_set_errno(err, ...) (error_format_errno(err, __VA_ARGS__), error_raised())
/* Puts "context: " before the message of an error that is already set. */
#define error_prefix(err, ...) (error_format_prefix(err, __VA_ARGS__), error_raised())
/* Names the field at fault in an error that is already set. */
#define error_blame(err, field) (error_name_field(err, field), error_raised())

/* Leave the function when a step fails. The step has set the error. */
#define TRY(step) TRY_OR(step, return false)
/* `leave` is `goto done`, or `return NULL`. */
#define TRY_OR(step, leave)                                                                                            \
    do {                                                                                                               \
        if (!(step)) {                                                                                                 \
            leave;                                                                                                     \
        }                                                                                                              \
    } while (0)

#endif
