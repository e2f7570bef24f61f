load("//tools/rules:c.bzl", "c_library")

exports_files(["error.h"])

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
