/* The tarball and the .deb, unpacked away from the checkout. */
#include <string.h>
#include <unistd.h>

#include "base/version.h"
#include "tests/tools/packaging/installed.h"

#define TARBALL "tools/packaging/tuner.tar.gz"
#define PYTHON_PACKAGE "usr/lib/python3/dist-packages/tuner"

static int unpack(void **state) {
    const char *folder = test_folder();
    assert_exit(run_program("tar", "-xf", TARBALL, "-C", folder), 0);
    *state = test_format("%s/tuner-" TUNER_VERSION, folder);
    return 0;
}

static void the_tarball_runs_wherever_it_is_unpacked(void **state) {
    assert_installation_works(*state);
}

static void pip_installs_the_tarballs_python_package(void **state) {
    const char *script = "cd \"$2\"; /usr/bin/python3 -m pip install --no-index --no-deps --no-build-isolation"
                         " --target . \"$1/share/tuner/python\";"
                         " LD_PRELOAD=$3 ASAN_OPTIONS=detect_leaks=0 /usr/bin/python3 -m tuner --version";
    process_result installed = run_program("sh", "-euc", script, "-", *state, test_folder(), sanitizer_runtime());
    assert_contains(assert_exit(installed, 0).out, "tuner " TUNER_VERSION);
}

/* Runs dpkg on a root of the test's own, where none of the package's dependencies is known. */
static void run_dpkg(const char *root, const char *action, const char *package) {
    const char *script = "mkdir -p \"$1/var/lib/dpkg\" && PATH=$PATH:/usr/sbin:/sbin dpkg --root=\"$1\" --log=/dev/null"
                         " --force-not-root,script-chrootless,depends \"$2\" \"$3\"";
    assert_exit(run_program("sh", "-c", script, "-", root, action, package), 0);
}

static const char *build_deb(void) {
    if (run_program("dpkg-shlibdeps", "--version").status != 0) {
        skip();
    }
    const char *folder = test_folder();
    assert_exit(run_program("tools/packaging/deb.sh", TARBALL, folder), 0);
    return test_format("%s/tuner_" TUNER_VERSION "_amd64.deb", folder);
}

static void the_deb_installs_and_names_what_it_needs(void **state) {
    (void)state;
    const char *deb = build_deb();
    const char *control = assert_exit(run_program("dpkg-deb", "--field", deb), 0).out;
    assert_contains(control, "Version: " TUNER_VERSION "\n");
    assert_contains(control, "libsqlite3-0");
    assert_contains(control, "libjansson4");

    const char *root = test_folder();
    run_dpkg(root, "--install", deb);
    assert_contains(test_read(test_format("%s/" PYTHON_PACKAGE "/__init__.py", root)), "def run");
    assert_installation_works(test_format("%s/usr", root));
}

static void purging_the_deb_leaves_no_bytecode(void **state) {
    (void)state;
    const char *root = test_folder();
    run_dpkg(root, "--install", build_deb());
    assert_exit(run_program("python3", "-m", "compileall", test_format("%s/" PYTHON_PACKAGE, root)), 0);
    assert_contains(run_program("find", root).out, "__pycache__");

    run_dpkg(root, "--purge", "tuner");
    assert_int_not_equal(access(test_format("%s/usr", root), F_OK), 0);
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
        cmocka_unit_test(pip_installs_the_tarballs_python_package),
        cmocka_unit_test(the_deb_installs_and_names_what_it_needs),
        cmocka_unit_test(purging_the_deb_leaves_no_bytecode),
        cmocka_unit_test(the_man_page_and_the_completion_know_every_option),
        cmocka_unit_test(values_are_completed_too),
    };
    return cmocka_run_group_tests(tests, unpack, NULL);
}
