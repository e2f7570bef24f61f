#include <stdlib.h>
#include <string.h>

#include "tests/support/process.h"

#define INSTALLED "/usr/local/bin/tuner"

/* systemd-analyze wants the program to exist, so the copy names the one under test. */
static const char *copy_unit(const char *folder, const char *name) {
    char *built = realpath(TUNER_BINARY, NULL);
    const char *unit = test_read(test_format("tools/systemd/%s", name));
    for (const char *at = NULL; (at = strstr(unit, INSTALLED " "));) {
        unit = test_format("%.*s\"%s\"%s", (int)(at - unit), unit, built, at + strlen(INSTALLED));
    }
    free(built);
    return test_write(folder, name, unit);
}

/* It only warns about a misspelt setting, so it must also say nothing about these units. */
static void systemd_accepts_the_service_and_the_timer(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *service = copy_unit(folder, "tuner-nightly.service");
    const char *timer = copy_unit(folder, "tuner-nightly.timer");
    assert_lacks(assert_exit(run_program("systemd-analyze", "verify", service, timer), 0).err, "tuner-nightly");

    test_write(folder, "tuner-nightly.service", test_format("%sRestrat=no\n", test_read(service)));
    assert_contains(run_program("systemd-analyze", "verify", service).err, "tuner-nightly");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(systemd_accepts_the_service_and_the_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
