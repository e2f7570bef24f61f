load("//tools/rules:c.bzl", "c_library", "c_test")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

exports_files(["jobs_test.c"])

c_library(
    name = "served",
    srcs = ["served.c"],
    hdrs = ["served.h"],
    linkopts = ["-lcurl"],
    deps = [
        "//tests/db:fixture",
        "//tests/support:process",
    ],
)

c_library(
    name = "browser",
    srcs = ["browser.c"],
    hdrs = ["browser.h"],
    deps = ["//tests/support:process"],
)

[
    c_test(
        name = name,
        size = "medium",
        deps = [":served"] + deps,
    )
    for name, deps in {
        "commands_test": [],
        "connections_test": [],
        "dashboard_test": [
            ":browser",
            "//tests/support:families",
            "//tests/support:gpu",
        ],
        "guards_test": [],
        "jobs_test": [
            "//tests/support:families",
            "//tests/support:gpu",
        ],
        "openapi_test": ["//api/server:routes"],
        "reads_test": [],
        "remote_commands_test": ["//tests/support:gpu"],
        "replaced_file_test": [],
        "tls_test": [],
    }.items()
]
