load("//tools/rules:c.bzl", "c_binary", "c_library", "embedded_files")

package(default_visibility = ["//:__subpackages__"])

c_library(
    name = "command",
    srcs = ["command.c"],
    hdrs = ["command.h"],
    deps = ["//base"],
)

filegroup(
    name = "starter",
    srcs = glob(["starter/*"]),
)

embedded_files(
    name = "starter_files",
    srcs = [":starter"],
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
        ":starter_files",
        "//docs:schema_files",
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
