#include "tests/api/c/calls.h"

#include "kernels/manifest/catalog.h"
#include "tests/db/fixture.h"

void check_call(tuner_status got, tuner_status expected, const tuner_error *told, const char *part, const char *file,
                int line) {
    if (got != expected) {
        print_error("the status is %d, not %d: %s\n", got, expected, told->message);
        _fail(file, line);
    }
    check_contains(told->message, part, true, file, line);
}

const char *write_add_family(void) {
    return write_family(
        "{`format`: 1, `name`: `add`, `source`: `plumbing.cu`, `shape`: {`n`: {}}, `shapes`: [{`n`: 64}],"
        " `parameters`: {`TIMES`: [1, 2]}, `constraints`: [`TIMES == 1 or n % 64 == 0`], `scalars`: {`addend`: 1.0},"
        " `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`, `alignment`: 16},"
        "   `y`: {`type`: `f32`, `count`: `n`, `role`: `output`}},"
        " `steps`: [{`kernel`: `add<TIMES>`, `grid`: `n`, `block`: 1, `args`: [`x`, `y`, {`f32`: `addend`}, {`i64`: "
        "0}]}],"
        " `reference`: [{`kernel`: `add<1>`, `grid`: `n`, `block`: 1, `args`: [`x`, `y`, {`f32`: 1}, {`i64`: 0}]}]}");
}

void store_winner(const char *family_folder, const gpu_model *gpu, const char *shape, const char *config) {
    error err;
    family *opened = catalog_open(family_folder, &err);
    assert_ok(opened, err);
    environment where = H100;
    where.gpu = *gpu;
    fixture_tune(NULL, opened, where, shape, config, 10);
    family_free(opened);
}

void store_checked_winner(const char *family_folder, const gpu_model *gpu, const char *shape, const char *config,
                          int64_t least, int64_t most, uint16_t alignment) {
    error err;
    family *opened = catalog_open(family_folder, &err);
    assert_ok(opened, err);
    evidence held = {
        .checks_version = CHECKS_VERSION, .least = {{least}}, .most = {{most}}, .most_volume = (double)most};
    for (size_t i = 0; i < opened->buffer_count; i++) {
        held.alignments[i] = buffer_is_operand(&opened->buffers[i]) ? alignment : 0;
    }

    environment where = H100;
    where.gpu = *gpu;
    run run = fixture_begin(NULL, opened, where);
    trial best = fixture_trial(&run, shape, config, OUTCOME_OK, 10);
    assert_ok(trials_add(&run, &best, &err), err);
    assert_ok(winners_decide(&run, &(decision){.kind = DECISION_WON, .trial = &best, .evidence = &held}, &err), err);
    fixture_end(&run);
    family_free(opened);
}

tuner_results *open_results(const char *path) {
    if (!path) {
        test_database_create();
    }
    tuner_results *results = NULL;
    assert_succeeds(tuner_open, path, &results);
    return results;
}
