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
        "//db:lookup/estimate.h",
        "//db:lookup/launch_limits.h",
        "//db:lookup/rule.h",
        "//db:lookup/search.h",
        "//db:lookup/table.h",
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

embedded_files(
    name = "submission_parts",
    srcs = glob(["submission/parts/*.py"]),
)

[
    c_library(
        name = name,
        srcs = glob([name + "/*.c"]),
        hdrs = glob([name + "/*.h"]),
        deps = deps,
    )
    for name, deps in {
        "cuda": [
            ":header",
            ":runtime_sources",
            "//kernels:source",
        ],
        "data": [
            ":writer",
            "//db:foreign",
        ],
        "header": [
            ":export_parts",
            ":writer",
        ],
        "submission": [
            ":submission_parts",
            ":writer",
            "//kernels:source",
            "//kernels:standard_headers",
        ],
        "writer": ["//db:lookup"],
    }.items()
]

c_library(
    name = "export",
    srcs = ["export.c"],
    hdrs = ["export.h"],
    deps = [
        ":cuda",
        ":data",
        ":header",
        ":submission",
    ],
)
