load("//tools/rules:c.bzl", "c_binary", "c_library", "embedded_files")

package(default_visibility = ["//tuner:users"])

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
    visibility = [
        "//api/python:__pkg__",  # It ships a copy.
        "//tuner:users",
    ],
    deps = [
        ":command",
        ":starter_files",
        "//api/client",
        "//api/server",
        "//docs:schema_files",
        "//kernels:manifest",
        "//kernels:plan",
        "//kernels:space",
        "//tuner/bench",
        "//tuner/check",
        "//tuner/draft",
        "//tuner/nightly:cluster",
        "//tuner/range",
        "//tuner/replay",
        "//tuner/search",
        "//tuner/tuning",
    ],
)
