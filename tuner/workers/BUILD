load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "workers",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tuner:users"],
    deps = [
        "//tuner/measure",
        "//tuner/verify:reach",
    ],
)
