load("//tools/rules:c.bzl", "c_library", "embedded_files")

package(default_visibility = ["//tuner:users"])

# In the order in which they are joined.
filegroup(
    name = "probe_sources",
    srcs = ["probes/" + name + ".cuh" for name in "elements fills comparisons interference timing".split(" ")],
)

embedded_files(
    name = "probe_files",
    srcs = [":probe_sources"],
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
