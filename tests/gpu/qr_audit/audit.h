/* Makes the hard inputs of the QR families' contract on the GPU, and measures their results against its bounds. */
#ifndef TESTS_GPU_QR_AUDIT_AUDIT_H
#define TESTS_GPU_QR_AUDIT_AUDIT_H

#include "tuner/measure/loaded_variant.h"

enum {
    KIND_COUNT = 13,
    GAUSSIAN = 1
};

extern const char *const kind_names[KIND_COUNT];

/* Matrix b is of the kind `first_kind + b * kind_step`. The last `measured` get their residuals. */
typedef struct {
    int64_t first_kind;
    int64_t kind_step;
    int64_t measured;
} mixture;

/* The worst among the measured matrices, as fractions of their bounds. */
typedef struct {
    double residual;
    double orthogonality;
} errors;

errors errors_worse(errors a, errors b);

/* Each takes a variant of `qr`. The first runs it on the mixture, and the others measure what it has left. */
void audit_factor(const loaded_variant *qr, mixture mixture);
errors audit_factors(const loaded_variant *qr, mixture mixture);

/* Of the Q that `qr_form_q` makes in this `mode`, and of the Q^T A and Q (Q^T A) of `qr_apply_q`. What `typed_config`
 * leaves out is as in their defaults. */
errors audit_q(const loaded_variant *qr, mixture mixture, const char *mode, const char *typed_config);
errors audit_products(const loaded_variant *qr, mixture mixture, const char *typed_config);

#endif
