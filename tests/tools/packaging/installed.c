#include "tests/tools/packaging/installed.h"

#include "tests/support/families.h"
#include "tests/support/gpu.h"

/* Runs the script in the family's folder, with $prefix set and its programs first on PATH. */
static const char *run_there(const char *prefix, const char *folder, const char *script) {
    return assert_exit(run_program("bash", "-euc", test_format("prefix=$1 PATH=$1/bin:$PATH; cd \"$2\"; %s", script),
                                   "-", prefix, folder),
                       0)
        .out;
}

void assert_installation_works(const char *prefix) {
    use_test_driver();
    const char *folder = write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: [40, 20]}}"));
    test_write(folder, "user.c", test_read("tests/tools/packaging/user.c.in"));
    const char *sanitized = test_format("LD_PRELOAD='%s' ASAN_OPTIONS=detect_leaks=0", sanitizer_runtime());

    assert_contains(run_there(prefix, folder, "tuner tune ."), "US=20");
    assert_contains(run_there(prefix, folder, "tuner best negate --shape n=1000"), "US=20");
    assert_contains(run_there(prefix, folder, "tuner export --family negate"), "tuner_negate_best");

    run_there(prefix, folder,
              "gcc user.c $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs tuner)"
              " -Wl,-rpath,$prefix/lib -o user");
    assert_contains(run_there(prefix, folder, test_format("%s ./user .", sanitized)), "\"US\":20");

    const char *python = "PYTHONPATH=$prefix/share/tuner/python python3 -Bc"
                         " 'import tuner; print(tuner.best(\"negate\", {\"n\": 1000}))'";
    assert_contains(run_there(prefix, folder, test_format("%s %s", sanitized, python)), "'US': 20");

    assert_contains(run_there(prefix, folder, "tuner best scan --gpu h200 --shape n=2^20 --json"), "\"exact\"");
    run_there(prefix, folder, "test -s $prefix/share/doc/tuner/docs/library.md");
    assert_contains(test_read(test_format("%s/share/doc/tuner/LICENSE", prefix)), "Apache License");
}
