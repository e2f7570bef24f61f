load("//tools/rules:c.bzl", "c_library", "embedded_files")

package(default_visibility = [
    "//api:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//tuner:__subpackages__",
])

# Sources that are pasted into what is exported.
embedded_files(
    name = "export_parts",
    srcs = [
        "header/launch_values.h",
        "//db:lookup/launch_limits.h",
        "//db:lookup/rule.h",
        "//kernels:expr/arithmetic.h",
    ],
)

embedded_files(
    name = "runtime_sources",
    srcs = glob(["cuda/parts/*"]) + [
        "//base:pasted_sources",
        "//kernels:pasted_sources",
    ],
)

c_library(
    name = "export",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        ":export_parts",
        ":runtime_sources",
        "//db:import",
        "//db:lookup",
        "//kernels:source",
    ],
)
