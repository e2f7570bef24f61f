load("//tools/rules:c.bzl", "c_library", "c_test")

package(default_testonly = True)

c_library(
    name = "fixture",
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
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
            "//tuner/nightly:cluster",
        ],
    )
    for name in [
        "priority_test",
        "work_item_test",
        "nightly_plan_test",
        "rendering_test",
        "slurm_test",
    ]
]

[
    c_test(
        name = name,
        size = "medium",
        deps = [":fixture"] + deps,
    )
    for name, deps in {
        "cluster_test": [":daemons"],
        "delivery_test": [],
        "nightly_run_test": [],
    }.items()
]
