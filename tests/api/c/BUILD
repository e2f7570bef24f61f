load("//tools/rules:c.bzl", "c_library", "c_test")

package(default_testonly = True)

exports_files([
    "answers_test.c",
    "communicator_test.c",
    "launcher_test.c",
    "memory_test.c",
    "run_test.c",
    "scratch_test.c",
])

# The tests link the shared library itself, as its users do.
c_library(
    name = "calls",
    srcs = [
        "calls.c",
        "gpu_fixture.c",
        "//api/c:libtuner.so.0",
    ],
    hdrs = [
        "calls.h",
        "gpu_fixture.h",
    ],
    data = [
        "//api/c:libtuner.so.0",
        "//api/c:tuner.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//api/c:header",
        "//kernels:runtime",
        "//tests/db:fixture",
        "//tests/support:families",
        "//tests/support:gpu",
    ],
)

[
    c_test(
        name = source.removesuffix(".c"),
        size = "medium" if source == "launcher_test.c" else "small",
        deps = [
            ":calls",
            "//tests/support:compiler",
            "//tests/support:launchers",
            "//tests/support:ranks",
        ],
    )
    for source in glob(["*_test.c"])
]
