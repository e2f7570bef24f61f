load("//tools/rules:c.bzl", "c_binary", "c_library", "c_test", "embedded_files")

package(default_testonly = True)

TARGETS = {
    "expression": ["//kernels:expr"],
    "import": ["//api/export"],
    "manifest": [
        "//kernels:manifest",
        "//kernels:plan",
    ],
    "npy": ["//kernels:plan"],
    "query": [
        ":stored_files",
        "//api/server:routes",
    ],
    "recording": ["//tuner/replay"],
    "shape": ["//db:store"],
    "source": ["//kernels:source"],
}

READERS_OF_JSON = [
    "import",
    "manifest",
]

c_library(
    name = "target",
    srcs = ["target.c"],
    hdrs = ["target.h"],
    deps = ["//base"],
)

embedded_files(
    name = "stored_files",
    srcs = ["corpus/import/export"],
)

# These link only with --config=fuzz, as tools/fuzz builds them.
[
    c_binary(
        name = name + "_fuzzer",
        srcs = [name + ".c"] + (["json_mutator.c"] if name in READERS_OF_JSON else []),
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        deps = deps + [":target"],
    )
    for name, deps in TARGETS.items()
]

[
    c_test(
        name = name + "_test",
        srcs = [
            name + ".c",
            "replay_test.c",
        ],
        args = ["tests/fuzz/corpus/" + name],
        data = glob(["corpus/%s/*" % name]),
        deps = deps + [
            ":target",
            "//tests/support:testing",
        ],
    )
    for name, deps in TARGETS.items()
]
