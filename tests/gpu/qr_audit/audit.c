#include "tests/gpu/qr_audit/audit.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/runtime/executable.h"
#include "tests/support/testing.h"

#define AUDIT "tests/gpu/qr_audit"

const char *const kind_names[KIND_COUNT] = {
    "banded",       "Gaussian",       "columns to 1e-1", "columns to 1e-2", "columns to 1e-4", "rows to 1e-4",
    "zero columns", "copied columns", "tiny columns",    "common vector",   "triangular",      "diagonal",
    "zero",
};

/* Of one column, or the largest of a matrix's. */
typedef struct {
    double input;
    double r_residual;
    double a_residual;
    double orthogonality;
} norms;

typedef struct {
    const char *name;
    CUdeviceptr address;
} named_buffer;

typedef struct {
    const char *family;
    const char *dimensions; /* Beyond those of `qr`. */
    const char *config;
    bool is_checker;
    named_buffer buffers[3]; /* Beyond those of `qr`. */
} request;

static int64_t extent(const loaded_variant *qr, const char *name) {
    const problem *problem = &qr->buffers->problem;
    return problem->shape.values[family_find_dimension(problem->family, name)];
}

/* Full of NaN. */
static CUdeviceptr allocate(const loaded_variant *qr, size_t bytes) {
    const device *device = &qr->buffers->session->device;
    error err;
    CUdeviceptr address = 0;
    assert_ok(device_allocate(device, bytes, &address, &err) && device_set(device, address, 0xFF, bytes, &err), err);
    return address;
}

static CUdeviceptr allocate_matrices(const loaded_variant *qr, int64_t columns) {
    return allocate(qr, (size_t)(extent(qr, "batch") * extent(qr, "m") * columns) * sizeof(float));
}

static CUdeviceptr find_buffer(const loaded_variant *qr, const request *request, const char *name) {
    for (size_t i = 0; i < COUNT_OF(request->buffers) && request->buffers[i].name; i++) {
        if (string_equal(request->buffers[i].name, name)) {
            return request->buffers[i].address;
        }
    }
    int index = family_find_buffer(qr->buffers->problem.family, name);
    return index >= 0 && qr->plan->buffers[index].use == BUFFER_OPERAND ? qr->arrays[index].address : 0;
}

/* Runs another family at the variant's shape. It finds buffers by their names, and allocates the rest. */
static void run_beside(const loaded_variant *qr, request request) {
    const gpu_session *session = qr->buffers->session;
    const device *device = &session->device;
    error err;
    family *family = catalog_open(request.family, &err);
    assert_ok(family, err);

    problem asked = {.family = family, .gpu = qr->buffers->problem.gpu};
    const char *typed = test_format("batch=%ld,n=%ld,m=%ld,%s", extent(qr, "batch"), extent(qr, "n"), extent(qr, "m"),
                                    request.dimensions);
    config config;
    assert_ok(shape_parse(family, typed, &asked.shape, &err), err);
    assert_ok(config_parse_for(&asked, request.config ? request.config : "", &config, &err), err);
    plan *steps = plan_build(&asked, &config, request.is_checker ? &family->checker : &family->steps, &err);
    assert_ok(steps, err);

    CUdeviceptr addresses[FAMILY_MAX_BUFFERS] = {0};
    CUdeviceptr allocated[FAMILY_MAX_BUFFERS] = {0};
    for (size_t i = 0; i < steps->buffer_count; i++) {
        addresses[i] = find_buffer(qr, &request, family->buffers[i].name);
        if (!addresses[i] && steps->buffers[i].bytes > 0) {
            addresses[i] = allocated[i] = allocate(qr, steps->buffers[i].bytes);
        }
    }

    executable *ready = executable_load(device, session->compiler, steps, &err);
    assert_ok(ready && executable_enqueue(ready, addresses, device->stream, &err) && device_wait(device, &err), err);

    for (size_t i = 0; i < steps->buffer_count; i++) {
        device_free(device, allocated[i]);
    }
    executable_free(ready);
    plan_free(steps);
    family_free(family);
}

static const char *audit_dimensions(mixture mixture, const char *subject) {
    return test_format("kind=%ld,kind_step=%ld,measured=%ld,subject=%s", mixture.first_kind, mixture.kind_step,
                       mixture.measured, subject);
}

/* A NaN is worse than anything. */
static double worse(double a, double b) {
    return isnan(a) || isnan(b) ? INFINITY : fmax(a, b);
}

errors errors_worse(errors a, errors b) {
    return (errors){worse(a.residual, b.residual), worse(a.orthogonality, b.orthogonality)};
}

static errors errors_of_matrix(const norms *columns, int64_t count, double size) {
    double input = 0;
    errors largest = {0};
    for (int64_t j = 0; j < count; j++) {
        input = worse(input, columns[j].input);
        double residual = worse(columns[j].r_residual, columns[j].a_residual);
        largest = errors_worse(largest, (errors){residual, columns[j].orthogonality});
    }

    double epsilon = 0x1p-23;
    return (errors){largest.residual == 0 ? 0 : largest.residual / (fmax(32, size / 5) * epsilon * input),
                    largest.orthogonality / (5 * fmax(32, size) * epsilon)};
}

/* Frees the two results that it is given. */
static errors measure(const loaded_variant *qr, mixture mixture, const char *subject, named_buffer first,
                      named_buffer second) {
    const device *device = &qr->buffers->session->device;
    int64_t size = MAX(extent(qr, "m"), extent(qr, "n"));
    int64_t count = string_equal(subject, "complete") ? size : extent(qr, "n");
    size_t bytes = (size_t)(mixture.measured * count) * sizeof(norms);
    CUdeviceptr measured = allocate(qr, bytes);
    run_beside(qr, (request){AUDIT, audit_dimensions(mixture, subject), .is_checker = true,
                             .buffers = {{"norms", measured}, first, second}});

    error err;
    norms *columns = test_malloc(bytes);
    assert_ok(device_read(device, columns, measured, bytes, &err), err);
    errors worst = {0};
    for (int64_t matrix = 0; matrix < mixture.measured; matrix++) {
        worst = errors_worse(worst, errors_of_matrix(columns + matrix * count, count, (double)size));
    }

    test_free(columns);
    device_free(device, measured);
    device_free(device, first.address);
    device_free(device, second.address);
    return worst;
}

void audit_factor(const loaded_variant *qr, mixture mixture) {
    const device *device = &qr->buffers->session->device;
    error err;
    case_run run = problem_buffers_case(qr->buffers, 0);
    assert_ok(case_run_stage(&run, &err), err);
    run_beside(qr, (request){AUDIT, .dimensions = audit_dimensions(mixture, "factors")});
    assert_ok(CUDA(&device->cuda, &err, cuGraphLaunch, qr->graph, device->stream), err);
}

errors audit_factors(const loaded_variant *qr, mixture mixture) {
    return measure(qr, mixture, "factors", (named_buffer){0}, (named_buffer){0});
}

errors audit_q(const loaded_variant *qr, mixture mixture, const char *mode, const char *typed_config) {
    int64_t m = extent(qr, "m");
    named_buffer q = {"q", allocate_matrices(qr, string_equal(mode, "complete") ? m : MIN(m, extent(qr, "n")))};
    run_beside(qr, (request){"qr_form_q", test_format("mode=%s", mode), typed_config, .buffers = {q}});
    return measure(qr, mixture, mode, q, (named_buffer){0});
}

static CUdeviceptr apply_q(const loaded_variant *qr, CUdeviceptr c, const char *transpose, const char *typed_config) {
    CUdeviceptr product = allocate_matrices(qr, extent(qr, "n"));
    run_beside(qr, (request){"qr_apply_q", test_format("columns=%ld,transpose=%s", extent(qr, "n"), transpose),
                             typed_config, .buffers = {{"c", c}, {"product", product}}});
    return product;
}

errors audit_products(const loaded_variant *qr, mixture mixture, const char *typed_config) {
    CUdeviceptr a = find_buffer(qr, &(request){0}, "a");
    named_buffer product = {"product", apply_q(qr, a, "yes", typed_config)};
    named_buffer restored = {"restored", apply_q(qr, product.address, "no", typed_config)};
    return measure(qr, mixture, "products", product, restored);
}
