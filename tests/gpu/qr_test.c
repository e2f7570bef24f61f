/* The QR families against their contract, with the full FP64 residuals of qr_audit/ in place of their own checker. */
#include <stdlib.h>
#include <sys/param.h>

#include "db/lookup/shipped.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tests/gpu/qr_audit/audit.h"
#include "tests/support/gpu.h"
#include "tuner/workers/compile_pool.h"
#include "tuner/workers/devices.h"

/* What any GPU from compute capability 8.0 on can run, in all three families. */
#define PORTABLE "INSTRUCTION=mma,CLUSTER=1,NB=64,TILE_COLS=64,STAGES=2"

/* Each takes the default and the portable configuration. */
static const char *const awkward_shapes[] = {
    "batch=13,n=1",         "batch=70001,n=2", "batch=13,m=7,n=5",    "batch=13,m=1,n=300",    "batch=13,m=300,n=1",
    "batch=13,n=33",        "batch=13,n=129",  "batch=13,n=177",      "batch=13,m=301,n=103",  "batch=13,m=70,n=333",
    "batch=13,m=260,n=900", "batch=13,n=1000", "batch=13,m=5001,n=9", "batch=13,m=3000,n=160", "batch=13,m=40000,n=72",
};

typedef struct {
    shape shape;
    config config;
} variant;

typedef struct {
    family *qr;
    gpu_model gpu;
    ARRAY(variant) served; /* At the manifest's shapes: the shipped winner if it is legal here, or else the default. */
    ARRAY(variant) awkward;
    compiler compiler;
    gpu_session *session;
} fixture;

static problem problem_at(const fixture *fixture, shape shape) {
    return (problem){fixture->qr, shape, fixture->gpu};
}

static int64_t batch_of(const loaded_variant *loaded) {
    return loaded->buffers->problem.shape.values[0];
}

static bool take_winner(const winner *found, void *context, error *err) {
    (void)err;
    fixture *fixture = context;
    problem here = problem_at(fixture, found->shape);
    for (size_t i = 0; i < fixture->served.count; i++) {
        variant *served = &fixture->served.items[i];
        if (shape_equal(&served->shape, &found->shape) && problem_allows(&here, &found->config, NULL)) {
            served->config = found->config;
        }
    }
    return true;
}

static variant variant_of(const fixture *fixture, const char *typed_shape, const char *typed_config) {
    error err;
    variant result;
    assert_ok(shape_parse(fixture->qr, typed_shape, &result.shape, &err), err);
    problem here = problem_at(fixture, result.shape);
    assert_ok(config_parse_for(&here, typed_config, &result.config, &err), err);
    return result;
}

static void list_variants(fixture *fixture) {
    error err;
    for (size_t i = 0; i < fixture->qr->shape_count; i++) {
        problem here = problem_at(fixture, fixture->qr->shapes[i]);
        assert_ok(array_push(&fixture->served, ((variant){here.shape, *problem_default(&here)}), &err), err);
    }
    assert_ok(shipped_visit(fixture->qr, L2_COLD, take_winner, fixture, &err), err);

    for (size_t i = 0; i < COUNT_OF(awkward_shapes); i++) {
        assert_ok(array_push(&fixture->awkward, variant_of(fixture, awkward_shapes[i], ""), &err), err);
        assert_ok(array_push(&fixture->awkward, variant_of(fixture, awkward_shapes[i], PORTABLE), &err), err);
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
    shared.gpu = devices.cards[0].gpu;

    list_variants(&shared);
    compile_ahead(&shared, shared.served.items, shared.served.count);
    compile_ahead(&shared, shared.awkward.items, shared.awkward.count);
    assert_ok(shared.session = gpu_session_open(0, &shared.compiler, &err), err);
    return &shared;
}

static void assert_within_bounds(const char *subject, mixture mixture, errors found, errors *worst) {
    if (found.residual > 1 || found.orthogonality > 1) {
        fail_msg("%s, on %s%s inputs: the residual is %.3g times its bound, and the loss of orthogonality %.3g times",
                 subject, kind_names[mixture.first_kind], mixture.kind_step ? " and the following" : "", found.residual,
                 found.orthogonality);
    }
    *worst = errors_worse(*worst, found);
}

static void assert_factored(const loaded_variant *loaded, mixture mixture, errors *worst) {
    audit_factor(loaded, mixture);
    assert_within_bounds("the factorisation", mixture, audit_factors(loaded, mixture), worst);
}

static void assert_checker_passes(const loaded_variant *loaded) {
    error err;
    check_result checked;
    assert_ok(loaded_variant_verify(loaded, &checked, &err), err);
    assert_string_equal(checked.wrong ? checked.reason : "right", "right");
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

static void print_errors(const char *subject, errors worst) {
    print_message("    %s: residual %.3f and orthogonality %.3f of their bounds\n", subject, worst.residual,
                  worst.orthogonality);
}

static void the_tuned_shapes_meet_the_contract_on_every_input(void **state) {
    (void)state;
    const fixture *fixture = shared_fixture();
    for (size_t i = 0; i < fixture->served.count; i++) {
        loaded_variant *loaded = load(&fixture->served.items[i]);
        errors worst = {0};
        for (int64_t kind = 0; kind < KIND_COUNT; kind += batch_of(loaded)) {
            assert_factored(loaded, (mixture){kind, 1, MIN(batch_of(loaded), 4 * KIND_COUNT)}, &worst);
        }
        for (int64_t kind = 0; kind < KIND_COUNT && batch_of(loaded) > 1; kind++) {
            assert_factored(loaded, (mixture){kind, 0, 1}, &worst);
        }
        print_errors("factors", worst);
        unload(loaded);
    }
}

static void any_shape_is_factored_and_has_its_q(void **state) {
    (void)state;
    const fixture *fixture = shared_fixture();
    const mixture all = {0, 1, KIND_COUNT};
    for (size_t i = 0; i < fixture->awkward.count; i++) {
        loaded_variant *loaded = load(&fixture->awkward.items[i]);
        assert_checker_passes(loaded);
        errors worst = {0};
        assert_factored(loaded, all, &worst);
        print_errors("factors", worst);

        const char *config = i % 2 == 0 ? "" : PORTABLE;
        worst = (errors){0};
        assert_within_bounds("the reduced Q", all, audit_q(loaded, all, "reduced", config), &worst);
        assert_within_bounds("the products", all, audit_products(loaded, all, config), &worst);
        if (loaded->buffers->problem.shape.values[family_find_dimension(fixture->qr, "m")] < 1000) {
            assert_within_bounds("the complete Q", all, audit_q(loaded, all, "complete", config), &worst);
        }
        print_errors("Q", worst);
        unload(loaded);
    }
}

/* These are too large for the audit. */
static void the_largest_sides_pass_the_checker(void **state) {
    (void)state;
    static const char *const shapes[] = {"batch=1,m=4194304,n=8", "batch=1,m=8,n=1048576", "batch=1,n=8192"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        variant largest = variant_of(shared_fixture(), shapes[i], "");
        loaded_variant *loaded = load(&largest);
        assert_checker_passes(loaded);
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
    audit_factor(loaded, plain);
    blur(loaded, buffer, index);
    assert_true(audit_factors(loaded, plain).residual > 1);
    assert_true(audit_q(loaded, plain, "reduced", "").residual > 1);
    assert_true(audit_products(loaded, plain, "").residual > 1);

    error err;
    check_result checked;
    assert_checker_passes(loaded);
    blur(loaded, buffer, index);
    case_run run = problem_buffers_case(loaded->buffers, 0);
    assert_ok(case_run_judge(&run, &checked, &err), err);
    assert_true(checked.wrong);
}

static void the_audit_and_the_checker_notice_one_blurred_number(void **state) {
    (void)state;
    variant small = variant_of(shared_fixture(), "batch=1,n=33", "");
    loaded_variant *loaded = load(&small);
    assert_both_notice(loaded, "h", 5 * 33 + 5);   /* Of R. */
    assert_both_notice(loaded, "h", 31 * 33 + 30); /* Of a reflector. */
    assert_both_notice(loaded, "tau", 7);
    unload(loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tuned_shapes_meet_the_contract_on_every_input),
        cmocka_unit_test(any_shape_is_factored_and_has_its_q),
        cmocka_unit_test(the_largest_sides_pass_the_checker),
        cmocka_unit_test(the_audit_and_the_checker_notice_one_blurred_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
