load("//tools/rules:c.bzl", "c_test")

exports_files(["standalone_test.c"])

filegroup(
    name = "programs",
    testonly = True,
    srcs = glob([
        "*.cc",
        "awkward/**",
    ]),
    visibility = ["//tests:__subpackages__"],
)

[
    c_test(
        name = source.removesuffix(".c"),
        size = "medium",
        data = [":programs"],
        deps = [
            "//kernels:space",
            "//tests/db:compiler",
            "//tests/tuner/library:calls",
        ],
    )
    for source in glob(["*_test.c"])
]
