load("//tools/rules:c.bzl", "c_test")

exports_files([
    "explain_test.c",
    "faults_test.c",
    "own_kernels_test.c",
    "ranks_test.c",
])

[
    c_test(
        name = source.removesuffix(".c"),
        size = "medium",
        data = [
            "//docs:family.schema.json",
            "//templates:manifests",
            "//tools:tour",
        ],
        deps = [
            "//tests/support:families",
            "//tests/support:gpu",
            "//tests/support:own_kernels",
            "//tuner/measure",
            "//tuner/workers",
        ],
    )
    for source in glob(
        ["*_test.c"],
        exclude = ["templates_test.c"],
    )
]

[
    c_test(
        name = "templates_{}_test".format(architecture),
        size = "large",
        srcs = ["templates_test.c"],
        args = [architecture],
        deps = ["//tests/support:process"],
    )
    for architecture in [
        "sm_80",
        "sm_89",
        "sm_90",
        "sm_100",
    ]
]
