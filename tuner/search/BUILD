load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "search",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    # The model's loops are written to be vectorized. Neither flag changes a result.
    copts = [
        "-O3",
        "-fno-trapping-math",
    ],
    visibility = ["//kernels:runners"],
    deps = ["//kernels:space"],
)
