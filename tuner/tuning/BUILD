load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "tuning",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//kernels:runners"],
    deps = [
        "//db:store",
        "//tuner/check",
        "//tuner/search",
        "//tuner/workers",
    ],
)
