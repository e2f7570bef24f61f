load("//tools/rules:c.bzl", "c_library", "embedded_files")

package(default_visibility = ["//kernels:runners"])

exports_files(["probes.cu"])

embedded_files(
    name = "probe_files",
    srcs = ["probes.cu"],
)

c_library(
    name = "measure",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = ["-Ituner/measure/shim"],
    linkopts = ["-pthread"],
    textual_hdrs = ["shim/string"],
    deps = [
        ":probe_files",
        "//kernels:runtime",
    ],
)
