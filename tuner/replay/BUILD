load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "replay",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tuner:users"],
    deps = ["//tuner/search"],
)
