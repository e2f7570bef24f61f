load("//tools/rules:c.bzl", "c_library")

package(default_testonly = True)

# Its kernels misbehave on purpose.
UNSANITIZED = ["-fno-sanitize=all"]

c_library(
    name = "libraries",
    srcs = glob(["*.c"]) + ["operation.h"],
    hdrs = ["machine.h"],
    copts = UNSANITIZED + [
        "-Wno-missing-prototypes",
        "-Wno-unused-parameter",
    ],
    deps = ["//kernels:runtime"],
    alwayslink = True,
)

cc_library(
    name = "kernels",
    srcs = [
        "emulation.h",
        "kernels.cc",
    ],
    copts = UNSANITIZED + [
        "-std=c++17",
        "-fno-strict-aliasing",
        "-Wall",
        "-Wno-unknown-pragmas",
        "-Werror",
    ],
    textual_hdrs = [
        "//examples/rank_sum",
        "//kernels:source/code/pointers.cu",
        "//tests/families:sources",
        "//tuner/cli:starter",
        "//tuner/measure:probe_sources",
    ],
    deps = [":libraries"],
    alwayslink = True,
)

cc_binary(
    name = "libtest_driver.so",
    linkopts = ["-Wl,-soname,libcuda.so.1"],  # A test that loads it by its path then finds it by this name.
    linkshared = True,
    visibility = ["//tests:__subpackages__"],
    deps = [":kernels"],
)
