load("//tools/rules:c.bzl", "c_library", "c_test")

package(default_testonly = True)

exports_files([
    "communicator_test.c",
    "run_test.c",
    "scratch_test.c",
])

# The tests link the shared library itself, as its users do.
c_library(
    name = "calls",
    srcs = [
        "bench.c",
        "calls.c",
        "//tuner/library:libtuner.so.0",
    ],
    hdrs = [
        "bench.h",
        "calls.h",
    ],
    data = [
        "//tuner/library:libtuner.so.0",
        "//tuner/library:tuner.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//kernels:cuda",
        "//tests/db:fixture",
        "//tests/support:families",
        "//tests/support:gpu",
        "//tuner/library:header",
    ],
)

[
    c_test(
        name = source.removesuffix(".c"),
        deps = [
            ":calls",
            "//tests/db:compiler",
            "//tests/support:ranks",
        ],
    )
    for source in glob(["*_test.c"])
]
