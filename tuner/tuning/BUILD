load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "tuning",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tuner:users"],
    deps = [
        "//db:lookup",
        "//tuner/check",
        "//tuner/search",
        "//tuner/workers",
    ],
)
