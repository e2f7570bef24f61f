#include <stdlib.h>
#include <string.h>

#include "tests/support/process.h"

/* No folder is named, so that systemd finds the package's /usr/bin as well as /usr/local/bin. */
#define COMMAND "\nExecStart=tuner "

/* systemd-analyze wants the program to exist, so the copy names the one under test. */
static const char *copy_service(const char *folder, const char *name) {
    const char *unit = test_read(test_format("tools/systemd/%s", name));
    const char *at = strstr(unit, COMMAND);
    assert_non_null(at);

    char *built = realpath(TUNER_BINARY, NULL);
    unit = test_format("%.*s\nExecStart=\"%s\" %s", (int)(at - unit), unit, built, at + strlen(COMMAND));
    free(built);
    return test_write(folder, name, unit);
}

/* It only warns about a misspelt setting, so it must also say nothing about the unit. */
static void assert_accepted(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    assert_lacks(assert_exit(run_program("systemd-analyze", "verify", path), 0).err, name);
}

static void systemd_accepts_the_services_and_the_timer(void **state) {
    (void)state;
    const char *folder = test_folder();
    assert_accepted(copy_service(folder, "tuner.service"));
    assert_accepted(copy_service(folder, "tuner-nightly.service"));
    assert_accepted(test_write(folder, "tuner-nightly.timer", test_read("tools/systemd/tuner-nightly.timer")));
}

static void a_misspelt_setting_would_be_seen(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *service = copy_service(folder, "tuner-nightly.service");
    test_write(folder, "tuner-nightly.service", test_format("%sRestrat=no\n", test_read(service)));
    assert_contains(run_program("systemd-analyze", "verify", service).err, "tuner-nightly.service");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(systemd_accepts_the_services_and_the_timer),
        cmocka_unit_test(a_misspelt_setting_would_be_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
