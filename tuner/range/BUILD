load("//tools/rules:c.bzl", "c_library")

package(default_visibility = ["//tuner:users"])

# What to measure next, and what to keep. It knows only numbers, so a model of costs can drive it.
c_library(
    name = "choices",
    srcs = glob(["choices/*.c"]),
    hdrs = glob(["choices/*.h"]),
    deps = ["//db:lookup"],
)

c_library(
    name = "range",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    deps = [
        ":choices",
        "//tuner/tuning",
    ],
)
