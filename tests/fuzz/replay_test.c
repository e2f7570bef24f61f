/* Gives a fuzz target its seeds and past findings, with no fuzzer. */
#include "base/files.h"
#include "base/matches.h"
#include "tests/fuzz/target.h"
#include "tests/support/testing.h"

static void the_corpus_finds_nothing(void **folder) {
    error err;
    glob_t found;
    assert_ok(folder_match(*folder, "*", &found, &err), err);
    assert_true(found.gl_pathc > 0);

    for (size_t i = 0; i < found.gl_pathc; i++) {
        text input = {0};
        assert_ok(file_read(found.gl_pathv[i], SIZE_MAX, &input, &err), err);
        print_error("%s\n", found.gl_pathv[i]); /* A finding aborts, so its name goes first. */
        LLVMFuzzerTestOneInput((const uint8_t *)text_string(&input), input.length);
        text_free(&input);
    }
    globfree(&found);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(the_corpus_finds_nothing, argv[argc - 1])};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
