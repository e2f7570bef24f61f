load("//tools/rules:c.bzl", "c_test")

[
    c_test(
        name = source.removesuffix(".c"),
        deps = ["//tests/support:testing"],
    )
    for source in glob(["*_test.c"])
]
