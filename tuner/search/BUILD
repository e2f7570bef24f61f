load("//tools/rules:c.bzl", "c_library")

package(default_visibility = ["//tuner:users"])

c_library(
    name = "model",
    srcs = glob(["model/*.c"]),
    hdrs = glob(["model/*.h"]),
    # These loops are written to be vectorized. Neither flag changes a result.
    copts = [
        "-O3",
        "-fno-trapping-math",
    ],
    deps = ["//kernels:space"],
)

c_library(
    name = "search",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    deps = [":model"],
)
