load("//tools/rules:c.bzl", "c_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

c_library(
    name = "testing",
    srcs = ["testing.c"],
    hdrs = ["testing.h"],
    deps = ["//base"],
)

c_library(
    name = "process",
    srcs = ["process.c"],
    hdrs = ["process.h"],
    data = ["//tuner/cli:tuner"],
    deps = [":testing"],
)

c_library(
    name = "gpu",
    srcs = ["gpu.c"],
    hdrs = ["gpu.h"],
    data = ["//tests/driver:libtest_driver.so"],
    deps = [":process"],
)

c_library(
    name = "families",
    srcs = ["families.c"],
    hdrs = ["families.h"],
    data = [
        "//examples/rank_sum",
        "//tests/families:sources",
    ],
    deps = [
        ":testing",
        "//db:store",
    ],
)

c_library(
    name = "sweep",
    srcs = ["sweep.c"],
    hdrs = ["sweep.h"],
    deps = [
        ":gpu",
        "//kernels:manifest",
        "//kernels:space",
        "//tuner/measure",
    ],
)

c_library(
    name = "own_kernels",
    srcs = ["own_kernels.c"],
    hdrs = ["own_kernels.h"],
    data = [
        "//docs:tutorial.md",
        "//examples/cholesky",
        "//examples/matmul",
        "//examples/tutorial",
        "//tests/families:sources",
    ],
    deps = [":testing"],
)

c_library(
    name = "ranks",
    srcs = ["ranks.c"],
    hdrs = ["ranks.h"],
    deps = [
        "//tests/api/c:calls",
        "//tuner/workers",
    ],
)

c_library(
    name = "compiler",
    srcs = ["compiler.c"],
    hdrs = ["compiler.h"],
    deps = [
        ":process",
        "@cuda//:headers",
    ],
)

c_library(
    name = "blend",
    srcs = ["blend.c"],
    hdrs = ["blend.h"],
    deps = [
        ":families",
        ":gpu",
    ],
)

c_library(
    name = "launchers",
    srcs = ["launchers.c"],
    hdrs = ["launchers.h"],
    data = ["//tests/families:sources"],
    deps = [":testing"],
)
