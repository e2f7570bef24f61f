#include "tests/tuner/nightly/fixture.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

static const char *manifest_with(const char *shapes, const char *durations, const char *changes) {
    return negate_manifest(test_format(
        "{`shapes`: %s, `parameters`: {`FAULT`: [`none`], `US`: `%s`},"
        " `constraints`: [`US // 100 == n // 1000`]%s}",
        shapes, durations ? durations : "[150, 120, 250, 220, 350, 320, 450, 420, 550, 520, 650, 620]", changes));
}

workspace workspace_create(const char *shapes, const char *plan_members) {
    use_test_driver();
    const char *folder = write_family(manifest_with(shapes, NULL, ""));
    const char *plan = test_json(test_format("{`budget`: `1h`, `families`: [`.`]%s}", plan_members));
    setenv("XDG_DATA_HOME", test_format("%s/data", folder), true);
    setenv("TMPDIR", folder, true);
    return (workspace){folder, test_write(folder, "plan.json", plan)};
}

void workspace_change(workspace local, const char *shapes, const char *durations, const char *changes) {
    test_write(local.folder, "family.json", manifest_with(shapes, durations, changes));
}

const char *summarize_report(const char *json) {
    json_t *report = process_json((process_result){.out = json});
    const char *summary = "";
    size_t index = 0;
    json_t *result = NULL;
    json_array_foreach(json_object_get(report, "results"), index, result) {
        summary = test_format("%s%lld %s %s US=%lld; ", summary,
                              json_integer_value(json_object_get(json_object_get(result, "shape"), "n")),
                              json_string_value(json_object_get(result, "verdict")),
                              json_string_value(json_object_get(result, "reason")),
                              json_integer_value(json_object_get(json_object_get(result, "config"), "US")));
    }
    json_decref(report);
    return summary;
}

const char *hold_kernels(workspace local, int duration_us) {
    const char *hold = test_write(local.folder, "hold", "");
    setenv("TEST_DRIVER_HOLD", test_format("%d:%s", duration_us, hold), true);
    return hold;
}

void await_held(const char *hold, size_t count) {
    for (double deadline_s = clock_now_s() + 60; strlen(test_read(hold)) < count * strlen("held\n"); usleep(20000)) {
        assert_true(clock_now_s() < deadline_s);
    }
}

served serve_database(workspace local, const char *database, const char *url) {
    const char *address = url ? url + strlen("http://") : "127.0.0.1:0";
    return served_await(start_tuner("serve", "--listen", address, "--db", database, token_option(local.folder)));
}

size_t count_files(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}
