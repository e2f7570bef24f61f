"""CUDA C++ that is compiled ahead of time. Only the benchmark's peers are: the product builds without nvcc."""

load("@cuda//:home.bzl", "CUDA_HOME")

_FLAGS = [
    "-std=c++20",
    "-O3",
    "-I.",
    "-Xcompiler=-fPIC",
    "-Werror=all-warnings",
    "-gencode=arch=compute_80,code=[sm_80,compute_80]",
    "-gencode=arch=compute_90,code=sm_90",
    "-gencode=arch=compute_100,code=sm_100",
]

def nvcc_library(name, srcs, hdrs, linkopts = []):
    """A library, linked with the CUDA runtime, that is built only when asked for by name.

    Args:
      name: of the target.
      srcs: .cu files.
      hdrs: all of the project's headers that they include.
      linkopts: further libraries of the toolkit.
    """
    for source in srcs:
        native.genrule(
            name = source + "_object",
            srcs = [source] + hdrs,
            outs = [source + ".o"],
            cmd = "{}/bin/nvcc {} -c $(location {}) -o $@".format(CUDA_HOME, " ".join([repr(flag) for flag in _FLAGS]), source),
            tags = ["manual"],
        )
    native.cc_library(
        name = name,
        srcs = [source + ".o" for source in srcs],
        linkopts = [flag + CUDA_HOME + folder for flag in ["-L", "-Wl,-rpath,"] for folder in ["/lib64", "/lib"]] + linkopts +
                   ["-lcudart_static", "-lstdc++", "-ldl", "-lrt", "-pthread"],
        linkstatic = True,
        tags = ["manual"],
    )
