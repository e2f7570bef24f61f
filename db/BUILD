load("//tools/rules:c.bzl", "c_library")

package(default_visibility = [
    "//api:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//tuner:__subpackages__",
])

c_library(
    name = "store",
    srcs = glob(["store/*.c"]),
    hdrs = glob(["store/*.h"]),
    linkopts = ["-lsqlite3"],
    deps = [
        "//kernels:manifest",
        "//kernels:plan",
    ],
)
