load("//tools/rules:c.bzl", "c_library", "embedded_files")

package(default_visibility = [":runners"])

# Who may know what a kernel is.
package_group(
    name = "readers",
    includes = [":runners"],
    packages = [
        "//api/...",
        "//db/...",
    ],
)

# Who may also compile and run one.
package_group(
    name = "runners",
    packages = [
        "//api/c/...",
        "//tests/...",
        "//tools/...",
        "//tuner/...",
    ],
)

exports_files(
    [
        "expr/arithmetic.h",
        "source/code/pointers.cu",
    ],
    visibility = [":readers"],
)

# What api/export/cuda/parts/runtime.cuh pastes into exported files. These must also compile as C++17.
filegroup(
    name = "pasted_sources",
    srcs = glob([module + ".*" for module in [
        "expr/arithmetic",
        "expr/evaluate",
        "expr/operators",
        "expr/value",
        "model/collective",
        "model/element",
        "model/step",
        "plan/builder",
        "plan/collectives",
        "plan/limits",
        "plan/operations",
        "plan/planner",
        "runtime/driver",
        "runtime/launch",
        "runtime/loaded_plan",
        "runtime/operands",
    ]]) + [
        "expr/tree.h",
        "model/gpu.h",
        "model/launcher.h",
    ],
    visibility = [":readers"],
)

# A submission holds them too.
c_library(
    name = "standard_headers",
    srcs = ["compile/standard_headers.c"],
    hdrs = ["compile/standard_headers.h"],
    visibility = [":readers"],
    deps = [":model"],
)

# See source/code.h.
embedded_files(
    name = "added_code",
    srcs = glob(["source/code/*"]) + ["model/launcher.h"],
)

[
    c_library(
        name = name,
        srcs = glob([name + "/**/*.c"]),
        hdrs = glob([name + "/**/*.h"]),
        visibility = [":readers"],
        deps = deps,
    )
    for name, deps in {
        "expr": ["//base"],
        "manifest": [
            ":source",
            ":space",
            "//templates:builtin_files",
        ],
        "model": [":expr"],
        "plan": [":model"],
        "source": [
            ":added_code",
            ":plan",
        ],
        "space": [":model"],
    }.items()
]

[
    c_library(
        name = name,
        srcs = glob(
            [name + "/*.c"],
            exclude = ["compile/standard_headers.c"],
        ),
        hdrs = glob([name + "/*.h"]),
        linkopts = [
            "-ldl",
            "-pthread",
        ],
        deps = deps,
    )
    for name, deps in {
        "compile": [
            ":plan",
            ":source",
            ":standard_headers",
            "@cuda//:headers",
        ],
        "runtime": [":compile"],
    }.items()
]
