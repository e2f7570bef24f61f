load("//tools/rules:c.bzl", "c_library")

c_library(
    name = "client",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-lcurl"],
    visibility = [
        "//api/c:__pkg__",
        "//tests:__subpackages__",
        "//tuner/cli:__pkg__",
        "//tuner/nightly:__pkg__",
    ],
    deps = [
        "//api/export",
        "//api/winners",
        "//db:import",
        "//db:lookup",
    ],
)
