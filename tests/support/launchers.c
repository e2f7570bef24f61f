#include "tests/support/launchers.h"

#include <jansson.h>
#include <stdlib.h>

const char *write_slices_family(const char *changes) {
    json_t *manifest = json_loads(
        test_json(
            "{`format`: 1, `name`: `slices`, `source`: `launchers.cu`,"
            " `shape`: {`n`: {`max`: 128}}, `shapes`: [{`n`: 64}], `parameters`: {`SLICE`: [16, 64]}, `macros`: true,"
            " `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`, `fill`: {`formula`: `i`}},"
            "   `y`: {`type`: `f32`, `count`: `n`, `role`: `output`, `expected`: {`formula`: `i + 0.5`}}},"
            " `steps`: [{`call`: `add_by_slices`, `setup`: `prepare`, `args`: [`x`, `y`, {`i32`: [0, `n`]}]}]}"),
        0, NULL);
    json_t *changed = json_loads(test_json(changes), 0, NULL);
    assert_int_equal(json_object_update_new(manifest, changed), 0);

    const char *folder = test_folder();
    char *written = json_dumps(manifest, 0);
    test_write(folder, "family.json", written);
    test_write(folder, "launchers.cu", test_read("tests/families/launchers.cu"));
    test_write(folder, "common.cuh", test_read("tests/families/common.cuh"));
    free(written);
    json_decref(manifest);
    return folder;
}
