load("//tools/rules:c.bzl", "c_test")

[
    c_test(
        name = source.removesuffix(".c"),
        size = "medium",
        deps = [
            "//kernels:compile",
            "//kernels:manifest",
            "//kernels:space",
            "//tests/support:families",
            "//tests/support:own_kernels",
        ],
    )
    for source in glob(["*/*_test.c"])
]
