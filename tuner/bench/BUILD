load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "bench",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tuner:users"],
    deps = ["//tuner/workers"],
)
