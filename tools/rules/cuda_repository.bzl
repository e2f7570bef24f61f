"""Finds a CUDA toolkit. The product needs only its headers to build: the libraries are loaded at run time."""

_BUILD = """
cc_library(
    name = "headers",
    hdrs = glob(["include/*.h", "include/crt/*"]),
    defines = ['TUNER_BUILD_CUDA_HOME=\\\\"{home}\\\\"'],
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

def _cuda_repository_impl(ctx):
    homes = [ctx.os.environ.get(name) for name in ["CUDA_HOME", "CONDA_PREFIX"]] + ["/usr/local/cuda"]
    for home in [home for home in homes if home]:
        for include in [home + "/include", home + "/targets/x86_64-linux/include"]:
            if ctx.path(include + "/nvrtc.h").exists:
                if not ctx.path(include + "/cupti_range_profiler.h").exists:
                    fail("building needs the headers of CUDA 12.6 or later, with CUPTI's, which {} lacks: run tools/setup".format(home))
                ctx.symlink(include, "include")
                ctx.file("BUILD", _BUILD.format(home = home))
                builds_peers = ctx.path(home + "/bin/nvcc").exists and ctx.path(include + "/cusolverDn.h").exists
                ctx.file("home.bzl", "CUDA_HOME = {}\nBUILDS_PEERS = {}\n".format(repr(home), builds_peers))
                return
    fail("no CUDA headers were found: run tools/setup, or set CUDA_HOME")

cuda_repository = repository_rule(
    implementation = _cuda_repository_impl,
    environ = ["CONDA_PREFIX", "CUDA_HOME"],
    local = True,
)
