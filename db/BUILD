load("//tools/rules:c.bzl", "c_library", "embedded_files")

package(default_visibility = [
    "//api:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//tuner:__subpackages__",
])

embedded_files(
    name = "migration_files",
    srcs = glob(["store/migrations/*.sql"]),
)

c_library(
    name = "store",
    srcs = glob(["store/*.c"]),
    hdrs = glob(["store/*.h"]),
    linkopts = ["-lsqlite3"],
    deps = [
        ":migration_files",
        "//kernels:manifest",
        "//kernels:plan",
    ],
)
