load("//tools/rules:c.bzl", "c_binary")

c_binary(
    name = "bench",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + ["//tuner/library:libtuner.so.0"],
    data = ["//tuner/library:libtuner.so.0"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//kernels:manifest",
        "//tuner/library:header",
        "//tuner/measure",
    ],
)
