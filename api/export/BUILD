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
    srcs = glob(["cuda/parts/*"]) + [
        "header/arithmetic.h",
        "//db:lookup/rule.h",
    ],
)

c_library(
    name = "export",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        ":export_parts",
        "//db:import",
        "//db:lookup",
    ],
)
