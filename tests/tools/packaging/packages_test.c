/* The tarball and the .deb, unpacked away from the checkout. */
#include <string.h>

#include "base/version.h"
#include "tests/tools/packaging/installed.h"

#define TARBALL "tools/packaging/tuner.tar.gz"

static int unpack(void **state) {
    const char *folder = test_folder();
    assert_exit(run_program("tar", "-xf", TARBALL, "-C", folder), 0);
    *state = test_format("%s/tuner-" TUNER_VERSION, folder);
    return 0;
}

static void the_tarball_runs_wherever_it_is_unpacked(void **state) {
    assert_installation_works(*state);
}

static void the_deb_installs_and_names_what_it_needs(void **state) {
    (void)state;
    if (run_program("dpkg-shlibdeps", "--version").status != 0) {
        skip();
    }
    const char *root = test_folder();
    assert_exit(run_program("tools/packaging/deb.sh", TARBALL, root), 0);
    const char *control =
        assert_exit(run_program("sh", "-c", "dpkg-deb -x \"$1\"/*.deb \"$1\" && dpkg-deb -f \"$1\"/*.deb", "-", root),
                    0)
            .out;

    assert_contains(control, "Version: " TUNER_VERSION "\n");
    assert_contains(control, "libsqlite3-0");
    assert_contains(control, "libjansson4");
    assert_contains(test_read(test_format("%s/usr/lib/python3/dist-packages/tuner/__init__.py", root)), "def run");
    assert_installation_works(test_format("%s/usr", root));
}

/* What bash offers for the last of these words. */
static const char *complete(const char *prefix, const char *words) {
    const char *script = "source $1/share/bash-completion/completions/tuner; COMP_WORDS=(tuner $2);"
                         " COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
                         " _tuner $1/bin/tuner ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; echo \"${COMPREPLY[@]}\" ''";
    return assert_exit(run_program("bash", "-c", script, "-", prefix, words), 0).out;
}

static void the_man_page_and_the_completion_know_every_option(void **state) {
    const char *prefix = *state;
    process_result page = run_program("sh", "-c", "gzip -dc \"$1\" | groff -man -ww -Tascii -P-cbou -rLL=200n", "-",
                                      test_format("%s/share/man/man1/tuner.1.gz", prefix));
    assert_string_equal(assert_exit(page, 0).err, "");

    size_t option_count = 0;
    for (const char *row = run_tuner("--help").out; (row = strstr(row, "\n  ")); row++) {
        const char *name = test_format("%.*s", (int)strcspn(row + 3, " "), row + 3);
        const char *offered = complete(prefix, test_format("%s --", name));
        const char *section = strstr(page.out, test_format("\n   tuner %s", name));
        assert_non_null(section);
        assert_contains(complete(prefix, name), name);

        for (const char *at = run_tuner(name, "--help").out; (at = strstr(at, "\n  --")); at++, option_count++) {
            const char *option = test_format("%.*s", (int)strcspn(at + 3, " "), at + 3);
            assert_contains(section, option);
            assert_contains(offered, test_format("%s ", option));
        }
    }
    assert_true(option_count > 30);
}

static void values_are_completed_too(void **state) {
    assert_string_equal(complete(*state, "tune sca"), "scan \n");
    assert_string_equal(complete(*state, "export --family sca"), "scan \n");
    assert_string_equal(complete(*state, "export --format he"), "header \n");
    assert_string_equal(complete(*state, "export --l2 = w"), "warm \n");
    assert_string_equal(complete(*state, "tune --db sca"), "\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tarball_runs_wherever_it_is_unpacked),
        cmocka_unit_test(the_deb_installs_and_names_what_it_needs),
        cmocka_unit_test(the_man_page_and_the_completion_know_every_option),
        cmocka_unit_test(values_are_completed_too),
    };
    return cmocka_run_group_tests(tests, unpack, NULL);
}
