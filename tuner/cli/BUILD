load("//tools/rules:c.bzl", "c_binary", "c_library")

package(default_visibility = ["//:__subpackages__"])

c_library(
    name = "command",
    srcs = ["command.c"],
    hdrs = ["command.h"],
    deps = ["//base"],
)

c_binary(
    name = "tuner",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["command.*"],
    ),
    deps = [
        ":command",
        "//api:client",
        "//api:server",
        "//kernels:manifest",
        "//kernels:plan",
        "//kernels:space",
        "//tuner/replay",
        "//tuner/search",
        "//tuner/tuning",
    ],
)
