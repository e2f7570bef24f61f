load("//tools/rules:c.bzl", "c_library", "c_test")

c_library(
    name = "synthetic",
    testonly = True,
    srcs = ["synthetic.c"],
    hdrs = ["synthetic.h"],
    deps = [
        "//kernels:manifest",
        "//tests/support:testing",
        "//tuner/replay",
    ],
)

[
    c_test(
        name = source.removesuffix(".c"),
        size = "medium",
        deps = [":synthetic"],
    )
    for source in glob(["**/*_test.c"])
]
