load("//tools/rules:c.bzl", "c_binary")

exports_files(["python_calls.py"])

c_binary(
    name = "bench",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + ["//api/c:libtuner.so.0"],
    data = ["//api/c:libtuner.so.0"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//api/c:header",
        "//kernels:manifest",
        "//tuner/measure",
    ],
)
