load("//tools/rules:c.bzl", "c_library")

# What a person does with one stored winner, the same from the command line and through the server.
c_library(
    name = "winners",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//api:__subpackages__",
        "//tests:__subpackages__",
        "//tuner/cli:__pkg__",
    ],
    deps = ["//db:lookup"],
)
