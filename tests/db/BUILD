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
        "//api/export",
        "//tests/support:testing",
    ],
)

[
    c_test(
        name = name,
        deps = [":fixture"],
    )
    for name in [
        "store/environments_test",
        "import/exchange_test",
        "store/history_test",
        "lookup/estimate_test",
        "lookup/lookup_test",
        "lookup/metric_test",
        "store/pruning_test",
        "store/results_test",
        "store/store_test",
    ]
]

[
    c_test(
        name = name,
        size = "medium",
        deps = [
            ":fixture",
            "//tests/support:compiler",
            "//tests/support:families",
        ],
    )
    for name in [
        "import/foreign_test",
        "import/namesakes_test",
        "lookup/evidence_test",
    ]
]

c_test(
    name = "store/revisions_test",
    size = "medium",
    deps = [
        ":fixture",
        "//tests/api/server:served",
    ],
)

c_test(
    name = "store/file_test",
    data = ["//tests/releases:files"],
    deps = [
        ":fixture",
        "//tests/support:process",
    ],
)

c_test(
    name = "store/connection_test",
    linkopts = ["-Wl,--wrap=sqlite3_libversion_number,--wrap=sqlite3_wal_checkpoint_v2"],
    deps = [":fixture"],
)

c_test(
    name = "store/location_test",
    linkopts = ["-Wl,--wrap=statfs"],
    deps = [":fixture"],
)
