load("//tools/rules:c.bzl", "c_binary", "c_library")
load("//tools/rules:nvcc.bzl", "nvcc_library")

package(default_visibility = ["//:__subpackages__"])

exports_files(["mask_iou_pytorch.py"])

c_library(
    name = "harness",
    srcs = glob(
        ["*.c"],
        exclude = ["main.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//db:store",
        "//tuner/measure",
    ],
)

nvcc_library(
    name = "peers",
    srcs = glob(["peers/*.cu"]),
    hdrs = glob(["peers/*.cuh"]) + [
        "peer.h",
        "//base:error.h",
    ],
    linkopts = [
        "-lcublas",
        "-lcusolver",
    ],
)

c_binary(
    name = "bench",
    srcs = ["main.c"],
    tags = ["manual"],
    deps = [
        ":harness",
        ":peers",
        "//tuner/workers",
    ],
)
