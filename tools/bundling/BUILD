load("@cuda//:home.bzl", "BUILDS_PEERS")

# tools/bundle copies this target's runfiles. Without nvcc and cuSOLVER, the benchmark is left out.
sh_binary(
    name = "contents",
    testonly = True,
    srcs = ["run.sh"],
    data = [
        "//db:shipped",
        "//tests/gpu:programs",
        "//tools:tour",
        "//tools/benchmark/kernels:mask_iou_pytorch.py",
        "//tools/benchmark/library:bench",
        "//tools/benchmark/library:python_calls.py",
        "//tuner/cli:tuner",
    ] + (["//tools/benchmark/kernels:bench"] if BUILDS_PEERS else []),
    tags = ["manual"],
)
