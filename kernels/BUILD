load("//tools/rules:c.bzl", "c_library")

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
        "source": [":model"],
        "space": [":model"],
    }.items()
]

[
    c_library(
        name = name,
        srcs = glob([name + "/*.c"]),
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
            "@cuda//:headers",
        ],
        "runtime": [":compile"],
    }.items()
]
