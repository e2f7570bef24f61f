load("//tools/rules:c.bzl", "c_library", "c_test")

package(default_testonly = True)

c_library(
    name = "nights",
    srcs = ["nights.c"],
    hdrs = ["nights.h"],
    deps = [
        "//tests/api/server:served",
        "//tests/support:families",
        "//tests/support:gpu",
    ],
)

c_library(
    name = "daemons",
    srcs = ["daemons.c"],
    hdrs = ["daemons.h"],
    deps = ["//tests/support:process"],
)

[
    c_test(
        name = name,
        deps = [
            "//tests/support:families",
            "//tuner/nightly",
        ],
    )
    for name in [
        "dispatch_test",
        "work_item_test",
        "nightly_plan_test",
        "rendering_test",
    ]
]

[
    c_test(
        name = name,
        size = "medium",
        deps = [":nights"] + deps,
    )
    for name, deps in {
        "cluster_test": [":daemons"],
        "delivery_test": [],
        "nightly_run_test": [],
    }.items()
]
