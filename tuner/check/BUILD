load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "check",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tuner:users"],
    deps = [
        "//kernels:manifest",
        "//tuner/workers",
    ],
)
