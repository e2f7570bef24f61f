load("//tools/rules:c.bzl", "embedded_files")

embedded_files(
    name = "builtin_files",
    srcs = glob(["*/*"]),
    visibility = ["//kernels:__pkg__"],
)

filegroup(
    name = "manifests",
    srcs = glob(["*/family.json"]),
    visibility = ["//tests:__subpackages__"],
)
