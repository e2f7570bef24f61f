load("//tools/rules:c.bzl", "c_library")

package(default_visibility = ["//tuner:users"])

# What a worker does to a variant at one shape.
c_library(
    name = "checks",
    srcs = glob(["checks/*.c"]),
    hdrs = glob(["checks/*.h"]),
    deps = ["//tuner/measure"],
)

# The searches for the shapes and alignments at which it holds. They have workers run those checks.
c_library(
    name = "reach",
    srcs = glob(["reach/*.c"]),
    hdrs = glob(["reach/*.h"]),
    deps = [":checks"],
)
