load("@cuda//:home.bzl", "HAS_NVCC")

# tools/bundle copies this target's runfiles. Without nvcc, the benchmark is left out.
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
        "//tuner/cli:tuner",
    ] + (["//tools/benchmark/kernels:bench"] if HAS_NVCC else []),
    tags = ["manual"],
)
