/* What people type: a shape, a range, a configuration, a capability, a time or a size. What is read must be written
 * back. */
#include "kernels/model/shape.h"

#include <stdlib.h>

#include "base/quantity.h"
#include "db/store/timestamp.h"
#include "kernels/manifest/manifest.h"
#include "kernels/model/config.h"
#include "kernels/model/gpu.h"
#include "kernels/model/shape_range.h"
#include "tests/fuzz/target.h"

static const char revision[] =
    "{\"sources\": {}, \"manifest\": {\"format\": 1, \"name\": \"f\","
    " \"shape\": {\"n\": {}, \"batch\": {\"min\": 0, \"max\": 4096, \"default\": 1},"
    "             \"layout\": {\"choices\": [\"hwc\", \"chw\"], \"default\": \"hwc\"}},"
    " \"parameters\": {\"BLOCK\": \"range(-32, 1024, 32)\", \"RATE\": [0.5, 2], \"FAST\": [false, true],"
    "                  \"TYPE\": [\"float\", \"pair<int, half>\"]}}}";

static void read_shape(const family *family, const char *typed) {
    error err = {0};
    shape first;
    shape second;
    if (!accepted(shape_parse(family, typed, &first, &err), err)) {
        return;
    }
    text spelt = {0};
    shape_format(family, &first, &spelt);
    require_ok(shape_parse(family, text_string(&spelt), &second, &err), err);
    require(shape_equal(&first, &second));
    text_free(&spelt);
}

static void read_range(const family *family, const char *typed) {
    error err = {0};
    shape_range first;
    shape_range second;
    if (!accepted(shape_range_parse(family, typed, &first, &err), err)) {
        return;
    }
    text spelt = {0};
    shape_range_format(family, &first, &spelt);
    require_ok(shape_range_parse(family, text_string(&spelt), &second, &err), err);
    require(shape_equal(&first.low, &second.low) && shape_equal(&first.high, &second.high));
    text_free(&spelt);

    for (int quarter = 0; quarter <= 4; quarter++) {
        shape inside = {0};
        for (size_t i = 0; i < family->dimension_count; i++) {
            inside.values[i] = first.given[i] ? shape_range_value(&first, i, quarter / 4.0) : 0;
        }
        require(shape_range_complete(family, &first, &inside) && shape_range_contains(family, &first, &inside));
    }
}

static void read_config(const family *family, const char *typed) {
    error err = {0};
    config first;
    config second;
    if (!accepted(config_parse(family, typed, &first, &err), err)) {
        return;
    }
    text spelt = {0};
    config_format(family, &first, &spelt);
    require_ok(config_parse(family, text_string(&spelt), &second, &err), err);
    require(config_equal(&first, &second));
    text_free(&spelt);
}

static void read_amounts(const char *typed) {
    error err = {0};
    int capability = 0;
    double seconds = 0;
    uint64_t bytes = 0;
    int64_t moment = 0;
    int64_t again = 0;
    require(!accepted(gpu_parse_capability(typed, &capability, &err), err) || capability > 0);
    require(!duration_parse(typed, &seconds) || seconds > 0);
    require(!size_parse(typed, &bytes) || bytes > 0);
    require(!timestamp_parse(typed, &moment) ||
            (timestamp_parse(timestamp_format(moment).text, &again) && again == moment));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static family *subject;
    error err;
    require_ok(subject || (subject = manifest_load_revision(revision, &err)), err);

    char *typed = target_string(data, size);
    read_shape(subject, typed);
    read_range(subject, typed);
    read_config(subject, typed);
    read_amounts(typed);
    free(typed);
    return 0;
}
