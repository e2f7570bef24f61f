load("//tools/rules:c.bzl", "c_library", "c_test")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

c_library(
    name = "fixture",
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    deps = [
        "//db:exchange",
        "//tests/support:testing",
    ],
)

c_library(
    name = "compiler",
    srcs = ["compiler.c"],
    hdrs = ["compiler.h"],
    deps = [
        "//tests/support:process",
        "@cuda//:headers",
    ],
)

[
    c_test(
        name = name,
        deps = [":fixture"],
    )
    for name in [
        "environments_test",
        "exchange_test",
        "history_test",
        "lookup_test",
        "pruning_test",
        "results_test",
        "store_test",
    ]
]

[
    c_test(
        name = name,
        size = "medium",
        deps = [
            ":compiler",
            ":fixture",
            "//tests/support:families",
        ],
    )
    for name in [
        "foreign_test",
        "header_test",
        "namesakes_test",
    ]
]

c_test(
    name = "connection_test",
    linkopts = ["-Wl,--wrap=sqlite3_libversion_number,--wrap=sqlite3_wal_checkpoint_v2"],
    deps = [":fixture"],
)

c_test(
    name = "location_test",
    linkopts = ["-Wl,--wrap=statfs"],
    deps = [":fixture"],
)
