load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "nightly",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    visibility = ["//kernels:runners"],
    deps = [
        "//api/client",
        "//kernels:manifest",
        "//tuner/tuning",
    ],
)
