load("//tools/rules:c.bzl", "c_library")

package(default_visibility = ["//tuner:users"])

# What a run is given and what it leaves: the plan, the state folder and the report.
c_library(
    name = "nightly",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    deps = ["//db:store"],
)

[
    c_library(
        name = name,
        srcs = glob([name + "/*.c"]),
        hdrs = glob([name + "/*.h"]),
        deps = deps,
    )
    for name, deps in {
        "cluster": [":host"],
        "delivery": [
            ":nightly",
            "//api/client",
            "//tuner/workers",
        ],
        "host": [
            ":delivery",
            ":schedule",
        ],
        "schedule": [
            ":nightly",
            "//tuner/range",
        ],
    }.items()
]
