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

c_library(
    name = "lookup",
    srcs = glob(["lookup/*.c"]),
    hdrs = glob(["lookup/*.h"]),
    deps = [":store"],
)

exports_files([
    "lookup/launch_limits.h",
    "lookup/rule.h",
])

c_library(
    name = "import",
    srcs = glob(["import/*.c"]),
    hdrs = glob(["import/*.h"]),
    deps = [":lookup"],
)

c_library(
    name = "foreign",
    srcs = glob(["import/foreign/*.c"]),
    hdrs = glob(["import/foreign/*.h"]),
    linkopts = ["-lz"],
    deps = [":import"],
)

filegroup(
    name = "shipped",
    srcs = glob(
        ["shipped/*.jsonl"],
        allow_empty = True,
    ),
)
