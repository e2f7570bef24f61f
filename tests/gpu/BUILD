load("//tools/rules:c.bzl", "c_binary", "c_library", "c_test")

c_binary(
    name = "run_once",
    testonly = True,
    srcs = ["run_once.c"],
    deps = [
        "//kernels:manifest",
        "//tuner/measure",
    ],
)

c_library(
    name = "audit",
    testonly = True,
    srcs = ["qr_audit/audit.c"],
    hdrs = ["qr_audit/audit.h"],
    deps = [
        "//kernels:manifest",
        "//tests/support:gpu",
        "//tuner/measure",
    ],
)

# These skip themselves without a GPU. Every *_test.c here is one, and goes into the bundle.
TESTS = {source.removesuffix(".c"): source for source in glob(["*_test.c"])} | {
    "checks_test": "//tests/tuner:verify/checks_test.c",
    "communicator_test": "//tests/api/c:communicator_test.c",
    "explain_test": "//tests/tuner:cli/explain_test.c",
    "exports_test": "//tests/examples:exports_test.c",
    "faults_test": "//tests/tuner:tuning/faults_test.c",
    "jobs_test": "//tests/api/server:jobs_test.c",
    "launchers_test": "//tests/tuner:tuning/launchers_test.c",
    "library_answers_test": "//tests/api/c:answers_test.c",
    "library_launcher_test": "//tests/api/c:launcher_test.c",
    "library_memory_test": "//tests/api/c:memory_test.c",
    "library_test": "//tests/api/c:run_test.c",
    "own_kernels_test": "//tests/tuner:tuning/own_kernels_test.c",
    "ranks_test": "//tests/tuner:tuning/ranks_test.c",
    "reach_test": "//tests/tuner:verify/reach_test.c",
    "scratch_test": "//tests/api/c:scratch_test.c",
    "standalone_test": "//tests/api/export/cuda:standalone_test.c",
    "tolerance_test": "//tests/tuner:verify/tolerance_test.c",
}

[
    c_test(
        name = name,
        size = "medium",
        srcs = [source],
        data = [
            ":run_once",
            "//db:shipped",
            "//examples:files",
            "//tests/api/export/cuda:programs",
            "//tests/api/python/kernel:cases",
        ] + glob([
            "flawed/**",
            "qr_audit/*.cu",
            "qr_audit/*.json",
        ]),
        local_defines = ["ON_REAL_GPU"],
        tags = ["exclusive"],
        deps = [
            ":audit",
            "//db:lookup",
            "//tests/api/c:calls",
            "//tests/api/python",
            "//tests/api/server:served",
            "//tests/support:blend",
            "//tests/support:compiler",
            "//tests/support:families",
            "//tests/support:gpu",
            "//tests/support:launchers",
            "//tests/support:own_kernels",
            "//tests/support:ranks",
            "//tests/support:sweep",
            "//tuner/measure",
            "//tuner/workers",
        ],
    )
    for name, source in TESTS.items()
]

# Manual, because Bazel configures a test differently under a target that is not one, and //... would have both.
filegroup(
    name = "programs",
    testonly = True,
    data = TESTS.keys(),
    tags = ["manual"],
    visibility = ["//tools:__subpackages__"],
)
