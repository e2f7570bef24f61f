load("//tools/rules:c.bzl", "c_library")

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
