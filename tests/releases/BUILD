load("//tools/rules:c.bzl", "c_test")

package(default_testonly = True)

c_test(
    name = "releases_test",
    size = "medium",
    data = glob(["*/**"]),
    deps = [
        "//tests/api/server:served",
        "//tests/support:compiler",
    ],
)

filegroup(
    name = "files",
    srcs = glob(["*/**"]),
    visibility = ["//tests:__subpackages__"],
)
