load("//tools/rules:c.bzl", "c_binary", "c_library", "embedded_files")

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
    deps = [
        ":shipped_image",
        ":store",
    ],
)

exports_files([
    "lookup/estimate.h",
    "lookup/launch_limits.h",
    "lookup/rule.h",
    "lookup/search.h",
    "lookup/table.h",
])

c_library(
    name = "import",
    srcs = glob(["import/*.c"]),
    hdrs = glob(["import/*.h"]),
    deps = [":store"],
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

c_binary(
    name = "pack",
    srcs = ["shipped/pack.c"],
    deps = [":import"],
)

# The packer is among the sources, since as a tool it would have all that it uses compiled a second time.
genrule(
    name = "shipped_database",
    srcs = [
        ":pack",
        ":shipped",
    ],
    outs = ["shipped.db"],
    cmd = "$(location :pack) $(locations :shipped) > $@",
)

embedded_files(
    name = "shipped_image",
    srcs = ["shipped.db"],
)
