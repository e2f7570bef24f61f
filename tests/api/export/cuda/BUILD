load("//tools/rules:c.bzl", "c_test")

exports_files(["standalone_test.c"])

filegroup(
    name = "programs",
    testonly = True,
    srcs = glob([
        "*.cc",
        "*.h",
        "awkward/**",
        "picky/**",
    ]),
    visibility = ["//tests:__subpackages__"],
)

[
    c_test(
        name = source.removesuffix(".c"),
        size = "medium",
        srcs = [
            source,
            "print_plan.h",
        ],
        data = [":programs"],
        deps = [
            "//kernels:space",
            "//tests/api/c:calls",
            "//tests/support:compiler",
        ],
    )
    for source in glob(["*_test.c"])
]
