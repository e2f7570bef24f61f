load("//tools/rules:c.bzl", "c_test")

[
    c_test(
        name = source.removesuffix(".c"),
        size = "medium",
        deps = [
            "//tests/support:process",
            "//tuner/replay",
        ],
    )
    for source in glob(["*_test.c"])
]
