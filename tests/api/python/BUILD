load("//tools/rules:c.bzl", "c_library", "c_test")

package(default_testonly = True)

c_library(
    name = "python",
    srcs = ["python.c"],
    hdrs = ["python.h"],
    data = glob(["*.py"]) + [
        "//api/python:package",
        "//tests/families:sources",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support:process"],
)

c_test(
    name = "binding_test",
    size = "medium",
    deps = [
        ":python",
        "//tests/api/c:calls",
    ],
)
