/* The Python package against PyTorch, with the shipped winners. The cases are in tests/api/python. */
#include "tests/api/python/python.h"
#include "tests/support/gpu.h"

static void run_cases(const char *cases) {
    require_gpu();
    if (run_program("python3", "-c", "import importlib.util as u; exit(not u.find_spec('torch'))").status != 0) {
        skip();
    }
    test_folder();
    assert_exit(run_program("find", "-path", "./db/shipped/*.jsonl", "-exec", TUNER_BINARY, "import", "{}", "+"), 0);
    print_message("%s", assert_exit(run_python("api/python", "tests/api/python/against_pytorch.py", cases), 0).err);
}

static void every_family_agrees_with_pytorch(void **state) {
    (void)state;
    run_cases("Families");
}

static void calls_follow_streams_threads_and_graphs(void **state) {
    (void)state;
    run_cases("Calls");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_agrees_with_pytorch),
        cmocka_unit_test(calls_follow_streams_threads_and_graphs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
