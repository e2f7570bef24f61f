#include "tests/support/compiler.h"

#include <unistd.h>

#define WARNINGS                                                                                                       \
    "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wsign-conversion", "-Wshadow", "-Wcast-qual", "-Wundef",       \
        "-Wfloat-equal", "-Werror"

const char nvcc_path[] = TUNER_BUILD_CUDA_HOME "/bin/nvcc";

bool compiler_exists(language language) {
    return language != LANGUAGE_CUDA || access(nvcc_path, X_OK) == 0;
}

const char *compiler_build(language language, const char *folder, const char *source, const char *extra_flag) {
    static const char *const names[] = {"program.c", "program.cc", "program.cu"};
    const char *path = test_write(folder, names[language], source);
    const char *program = test_format("%s.out", path);

    if (language == LANGUAGE_CUDA) {
        assert_exit(run_program(nvcc_path, "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror", path, "-o",
                                program, extra_flag),
                    0);
    } else {
        bool plain = language == LANGUAGE_C99;
        assert_exit(run_program(plain ? "gcc" : "g++", plain ? "-std=c99" : "-std=c++11", WARNINGS, path, "-o", program,
                                extra_flag),
                    0);
    }
    return program;
}
