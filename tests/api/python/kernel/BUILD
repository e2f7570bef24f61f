load("//tools/rules:c.bzl", "c_test")

package(default_testonly = True)

filegroup(
    name = "cases",
    srcs = glob(["*.py"]) + ["//examples:files"],
    visibility = ["//tests:__subpackages__"],
)

c_test(
    name = "kernel_test",
    size = "medium",
    data = [
        ":cases",
        "//tests/driver:libtest_driver.so",
    ],
    deps = [
        "//tests/api/python",
        "//tests/support:gpu",
    ],
)
