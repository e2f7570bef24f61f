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
        "//tools/benchmark:mask_iou_pytorch.py",
        "//tools/library_benchmark:bench",
        "//tuner/cli:tuner",
    ] + (["//tools/benchmark:bench"] if HAS_NVCC else []),
    tags = ["manual"],
)
