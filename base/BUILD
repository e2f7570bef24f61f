load("//tools/rules:c.bzl", "c_library")

exports_files(["error.h"])

# What api/export/cuda/parts/runtime.cuh pastes into exported files. These must also compile as C++17.
filegroup(
    name = "pasted_sources",
    srcs = glob([
        "arena.*",
        "array.*",
        "chars.*",
        "error.*",
        "text.*",
    ]),
    visibility = ["//api/export:__pkg__"],
)

c_library(
    name = "base",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = [
        "-ljansson",
        "-l:libxxhash.a",
        "-lm",
    ],
    visibility = ["//visibility:public"],
)
