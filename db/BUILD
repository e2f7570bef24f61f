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

embedded_files(
    name = "header_parts",
    srcs = [
        "header/arithmetic.h",
        "lookup/rule.h",
    ],
)

c_library(
    name = "header",
    srcs = glob(["header/*.c"]),
    hdrs = glob(["header/*.h"]),
    deps = [
        ":header_parts",
        ":lookup",
    ],
)

embedded_files(
    name = "standalone_parts",
    srcs = glob(["standalone/parts/*"]),
)

c_library(
    name = "standalone",
    srcs = glob(["standalone/*.c"]),
    hdrs = glob(["standalone/*.h"]),
    deps = [
        ":header",
        ":standalone_parts",
    ],
)

c_library(
    name = "exchange",
    srcs = glob(["exchange/**/*.c"]),
    hdrs = glob(["exchange/**/*.h"]),
    linkopts = ["-lz"],
    deps = [":standalone"],
)

filegroup(
    name = "shipped",
    srcs = glob(
        ["shipped/*.jsonl"],
        allow_empty = True,
    ),
)
