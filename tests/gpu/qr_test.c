/* The family `qr` against its contract, with the full FP64 residuals of qr_audit/ in place of its own checker. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "db/store/winners.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/runtime/executable.h"
#include "tests/support/gpu.h"
#include "tuner/measure/loaded_variant.h"
#include "tuner/workers/compile_pool.h"
#include "tuner/workers/devices.h"

static const char *const kinds[] = {
    "banded",       "Gaussian",       "columns to 1e-1", "columns to 1e-2", "columns to 1e-4", "rows to 1e-4",
    "zero columns", "copied columns", "tiny columns",    "common vector",   "triangular",      "diagonal",
    "zero",
};
enum {
    KIND_COUNT = COUNT_OF(kinds),
    GAUSSIAN = 1
};

/* Each takes the default, and every shipped winner that is legal there. */
static const char *const awkward_shapes[] = {
    "batch=13,n=1",   "batch=70000,n=2", "batch=13,n=33",  "batch=13,n=129",
    "batch=13,n=177", "batch=13,n=1000", "batch=1,n=8192",
};

typedef struct {
    shape shape;
    config config;
} variant;

typedef struct {
    family *qr;
    family *audit;
    gpu_model gpu;
    ARRAY(variant) winners;
    ARRAY(variant) awkward;
    compiler compiler;
    gpu_session *session;
} fixture;

/* Matrix b is of the kind `first_kind + b * kind_step`. The last `measured` get their residuals. */
typedef struct {
    int64_t first_kind;
    int64_t kind_step;
    int64_t measured;
} mixture;

/* As fractions of their bounds. */
typedef struct {
    double residual;
    double orthogonality;
} errors;

/* Of one column, or the largest of a matrix's. */
typedef struct {
    double input;
    double residual;
    double orthogonality;
} norms;

static problem problem_at(const fixture *fixture, shape shape) {
    return (problem){fixture->qr, shape, fixture->gpu};
}

static int64_t batch_of(const loaded_variant *loaded) {
    return loaded->buffers->problem.shape.values[0];
}

static int64_t n_of(const loaded_variant *loaded) {
    return loaded->buffers->problem.shape.values[1];
}

static bool take_winner(const winner *found, void *context, error *err) {
    fixture *fixture = context;
    problem here = problem_at(fixture, found->shape);
    error why;
    return !problem_allows(&here, &found->config, &why) ||
           array_push(&fixture->winners, ((variant){found->shape, found->config}), err);
}

static void list_variants(fixture *fixture) {
    error err;
    assert_exit(run_tuner("import", "db/shipped/qr.jsonl"), 0);
    store *database = store_open(NULL, STORE_READ, &err);
    assert_ok(database && winners_visit(database, fixture->qr, L2_COLD, take_winner, fixture, &err), err);
    store_close(database);

    for (size_t i = 0; i < COUNT_OF(awkward_shapes); i++) {
        variant added = {.config = fixture->qr->default_config};
        assert_ok(shape_parse(fixture->qr, awkward_shapes[i], &added.shape, &err), err);
        assert_ok(array_push(&fixture->awkward, added, &err), err);

        problem here = problem_at(fixture, added.shape);
        for (size_t j = 0; j < fixture->winners.count; j++) {
            added.config = fixture->winners.items[j].config;
            assert_ok(!problem_allows(&here, &added.config, &err) || array_push(&fixture->awkward, added, &err), err);
        }
    }
}

/* Fills the cache on all processors, which must happen before this process starts CUDA. */
static void compile_ahead(const fixture *fixture, const variant *variants, size_t count) {
    error err;
    compile_batch batch = {0};
    compile_pool *pool = compile_pool_create(&fixture->compiler, compile_pool_default_workers(), 120, &err);
    assert_ok(pool, err);

    for (size_t i = 0; i < count; i++) {
        problem here = problem_at(fixture, variants[i].shape);
        plan *built = plan_build(&here, &variants[i].config, &fixture->qr->steps, &err);
        assert_ok(built && compile_pool_submit(pool, built, fixture->gpu.compute_capability, &batch, &err), err);
        plan_free(built);
    }
    while (!compile_batch_is_settled(&batch)) {
        assert_ok(compile_pool_advance(pool, -1, &err), err);
    }

    free(batch.items);
    compile_pool_free(pool);
}

static const fixture *shared_fixture(void) {
    static fixture shared;
    require_gpu();
    if (shared.session) {
        return &shared;
    }

    error err;
    static device_list devices;
    test_folder();
    assert_ok(devices_list(&devices, &err) && compiler_open(&shared.compiler, &err), err);
    assert_ok(shared.qr = catalog_load("qr", &err), err);
    assert_ok(shared.audit = catalog_open("tests/gpu/qr_audit", &err), err);
    shared.gpu = devices.cards[0].gpu;

    list_variants(&shared);
    compile_ahead(&shared, shared.winners.items, shared.winners.count);
    compile_ahead(&shared, shared.awkward.items, shared.awkward.count);
    assert_ok(shared.session = gpu_session_open(0, &shared.compiler, &err), err);
    return &shared;
}

/* Runs the audit on the variant's own buffers. With `columns` it measures them; without, it makes the inputs. */
static void run_audit(const loaded_variant *loaded, mixture mixture, norms *columns) {
    const fixture *fixture = shared_fixture();
    const device *device = &fixture->session->device;
    const family *audit = fixture->audit;

    error err;
    problem asked = {.family = audit, .gpu = fixture->gpu};
    const char *typed = test_format("batch=%ld,n=%ld,kind=%ld,kind_step=%ld,measured=%ld", batch_of(loaded),
                                    n_of(loaded), mixture.first_kind, mixture.kind_step, mixture.measured);
    assert_ok(shape_parse(audit, typed, &asked.shape, &err), err);
    plan *steps = plan_build(&asked, &audit->default_config, columns ? &audit->checker : &audit->steps, &err);
    assert_ok(steps, err);

    /* The audit's buffers are a, h and tau, as the family's are, and then two of its own. */
    size_t reflector_bytes = (size_t)(mixture.measured * n_of(loaded) * n_of(loaded)) * sizeof(float);
    size_t norms_bytes = (size_t)(mixture.measured * n_of(loaded)) * sizeof(norms);
    CUdeviceptr addresses[] = {loaded->arrays[0].address, loaded->arrays[1].address, loaded->arrays[2].address, 0, 0};
    executable *ready = executable_load(device, &fixture->compiler, steps, &err);
    assert_ok(ready, err);
    assert_ok(device_allocate(device, reflector_bytes, &addresses[3], &err), err);
    assert_ok(device_allocate(device, norms_bytes, &addresses[4], &err), err);
    assert_ok(device_set(device, addresses[4], 0xFF, norms_bytes, &err), err);
    assert_ok(executable_enqueue(ready, addresses, device->stream, &err) && device_wait(device, &err), err);
    assert_ok(!columns || device_read(device, columns, addresses[4], norms_bytes, &err), err);

    device_free(device, addresses[4]);
    device_free(device, addresses[3]);
    executable_free(ready);
    plan_free(steps);
}

static void factor(const loaded_variant *loaded, mixture mixture) {
    const device *device = &loaded->buffers->session->device;
    error err;
    case_run run = problem_buffers_case(loaded->buffers, 0);
    assert_ok(case_run_stage(&run, &err), err);
    run_audit(loaded, mixture, NULL);
    assert_ok(CUDA(&device->cuda, &err, cuGraphLaunch, loaded->graph, device->stream), err);
}

/* A NaN is worse than anything. */
static double worse(double a, double b) {
    return isnan(a) || isnan(b) ? INFINITY : fmax(a, b);
}

static errors errors_of_matrix(const norms *columns, int64_t n) {
    norms largest = {0};
    for (int64_t j = 0; j < n; j++) {
        largest.input = worse(largest.input, columns[j].input);
        largest.residual = worse(largest.residual, columns[j].residual);
        largest.orthogonality = worse(largest.orthogonality, columns[j].orthogonality);
    }

    double epsilon = 0x1p-23;
    double residual_bound = fmax(32, (double)n / 5) * epsilon * largest.input;
    double orthogonality_bound = 5 * fmax(32, (double)n) * epsilon;
    return (errors){largest.residual == 0 ? 0 : largest.residual / residual_bound,
                    largest.orthogonality / orthogonality_bound};
}

/* The worst among the measured matrices. */
static errors measure(const loaded_variant *loaded, mixture mixture) {
    int64_t n = n_of(loaded);
    norms *columns = calloc((size_t)(mixture.measured * n), sizeof *columns);
    assert_non_null(columns);
    run_audit(loaded, mixture, columns);

    errors worst = {0};
    for (int64_t matrix = 0; matrix < mixture.measured; matrix++) {
        errors found = errors_of_matrix(columns + matrix * n, n);
        worst = (errors){worse(worst.residual, found.residual), worse(worst.orthogonality, found.orthogonality)};
    }
    free(columns);
    return worst;
}

static void assert_within_bounds(const loaded_variant *loaded, mixture mixture, errors *worst) {
    factor(loaded, mixture);
    errors found = measure(loaded, mixture);
    if (found.residual > 1 || found.orthogonality > 1) {
        fail_msg("on %s%s inputs, the residual is %.3g times its bound, and the loss of orthogonality %.3g times",
                 kinds[mixture.first_kind], mixture.kind_step ? " and the following" : "", found.residual,
                 found.orthogonality);
    }
    *worst = (errors){fmax(worst->residual, found.residual), fmax(worst->orthogonality, found.orthogonality)};
}

static loaded_variant *load(const variant *wanted) {
    const fixture *fixture = shared_fixture();
    text name = {0};
    shape_format(fixture->qr, &wanted->shape, &name);
    text_append(&name, " with ");
    config_format(fixture->qr, &wanted->config, &name);
    print_message("%s\n", text_string(&name));
    text_free(&name);

    error err;
    problem_buffers *buffers =
        problem_buffers_create(fixture->session, fixture->qr, &wanted->shape, CASES_AS_STATED, &err);
    assert_ok(buffers, err);
    loaded_variant *loaded = loaded_variant_load(buffers, &wanted->config, &err);
    assert_ok(loaded, err);
    return loaded;
}

static void unload(loaded_variant *loaded) {
    problem_buffers *buffers = (problem_buffers *)loaded->buffers;
    loaded_variant_free(loaded);
    problem_buffers_free(buffers);
}

static void print_errors(errors worst) {
    print_message("    residual %.3f and orthogonality %.3f of their bounds\n", worst.residual, worst.orthogonality);
}

static void shipped_winners_meet_the_contract_on_every_input(void **state) {
    (void)state;
    const fixture *fixture = shared_fixture();
    if (fixture->winners.count == 0) {
        skip(); /* None is legal on this GPU. */
    }

    for (size_t i = 0; i < fixture->winners.count; i++) {
        loaded_variant *loaded = load(&fixture->winners.items[i]);
        errors worst = {0};
        for (int64_t kind = 0; kind < KIND_COUNT; kind += batch_of(loaded)) {
            assert_within_bounds(loaded, (mixture){kind, 1, batch_of(loaded)}, &worst);
        }
        for (int64_t kind = 0; kind < KIND_COUNT; kind++) {
            assert_within_bounds(loaded, (mixture){kind, 0, 1}, &worst);
        }
        print_errors(worst);
        unload(loaded);
    }
}

static void any_shape_is_factored(void **state) {
    (void)state;
    const fixture *fixture = shared_fixture();
    for (size_t i = 0; i < fixture->awkward.count; i++) {
        loaded_variant *loaded = load(&fixture->awkward.items[i]);
        error err;
        check_result checked;
        assert_ok(loaded_variant_verify(loaded, &checked, &err), err);
        assert_string_equal(checked.wrong ? checked.reason : "right", "right");

        errors worst = {0};
        assert_within_bounds(loaded, (mixture){0, 1, MIN(batch_of(loaded), KIND_COUNT)}, &worst);
        print_errors(worst);
        unload(loaded);
    }
}

/* Changes one float by between 0.2% and 0.8%, by setting its low 16 bits to whichever extreme is farther. */
static void blur(const loaded_variant *loaded, const char *buffer, size_t index) {
    const device *device = &loaded->buffers->session->device;
    CUdeviceptr base = loaded->arrays[family_find_buffer(loaded->buffers->problem.family, buffer)].address;
    CUdeviceptr address = base + index * sizeof(float);

    error err;
    uint16_t low_bits = 0;
    assert_ok(device_read(device, &low_bits, address, sizeof low_bits, &err) &&
                  device_set(device, address, low_bits < 0x8000 ? 0xFF : 0, sizeof low_bits, &err),
              err);
}

static void assert_both_notice(const loaded_variant *loaded, const char *buffer, size_t index) {
    mixture plain = {GAUSSIAN, 0, 1};
    factor(loaded, plain);
    blur(loaded, buffer, index);
    assert_true(measure(loaded, plain).residual > 1);

    error err;
    check_result checked;
    assert_ok(loaded_variant_verify(loaded, &checked, &err), err);
    assert_false(checked.wrong);
    blur(loaded, buffer, index);
    case_run run = problem_buffers_case(loaded->buffers, 0);
    assert_ok(case_run_judge(&run, &checked, &err), err);
    assert_true(checked.wrong);
}

static void the_audit_and_the_checker_notice_one_blurred_number(void **state) {
    (void)state;
    const fixture *fixture = shared_fixture();
    error err;
    variant small = {.config = fixture->qr->default_config};
    assert_ok(shape_parse(fixture->qr, "batch=1,n=33", &small.shape, &err), err);

    loaded_variant *loaded = load(&small);
    assert_both_notice(loaded, "h", 5 * 33 + 5);   /* Of R. */
    assert_both_notice(loaded, "h", 31 * 33 + 30); /* Of a reflector. */
    assert_both_notice(loaded, "tau", 7);
    unload(loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shipped_winners_meet_the_contract_on_every_input),
        cmocka_unit_test(any_shape_is_factored),
        cmocka_unit_test(the_audit_and_the_checker_notice_one_blurred_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
