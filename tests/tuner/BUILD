load("//tools/rules:c.bzl", "c_test")

exports_files([
    "cli/explain_test.c",
    "tuning/faults_test.c",
    "tuning/launchers_test.c",
    "tuning/own_kernels_test.c",
    "tuning/ranks_test.c",
    "verify/checks_test.c",
    "verify/reach_test.c",
    "verify/tolerance_test.c",
])

[
    c_test(
        name = source.removesuffix(".c"),
        size = "medium",
        data = [
            "//docs:family.schema.json",
            "//templates:manifests",
        ],
        deps = [
            "//tests/support:blend",
            "//tests/support:compiler",
            "//tests/support:families",
            "//tests/support:gpu",
            "//tests/support:launchers",
            "//tests/support:own_kernels",
            "//tuner/measure",
            "//tuner/workers",
        ],
    )
    for source in glob(["*/*_test.c"])
]
