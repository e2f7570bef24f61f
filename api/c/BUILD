load("//tools/rules:c.bzl", "c_binary", "c_library")

package(default_visibility = ["//:__subpackages__"])

exports_files(["tuner.h"])

c_library(
    name = "header",
    hdrs = ["tuner.h"],
)

c_library(
    name = "implementation",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    deps = [
        "//api/client",
        "//db:import",
        "//db:lookup",
        "//kernels:runtime",
    ],
    alwayslink = True,
)

c_binary(
    name = "libtuner.so.0",
    linkopts = [
        "-Wl,-soname,libtuner.so.0",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-z,nodelete",  # A graph calls back when it is destroyed, which may be after dlclose.
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        ":implementation",
    ],
)
