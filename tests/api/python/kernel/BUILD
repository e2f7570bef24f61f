load("//tools/rules:c.bzl", "c_test")

package(default_testonly = True)

c_test(
    name = "kernel_test",
    size = "medium",
    data = glob(["*.py"]) + [
        "//examples:files",
        "//tests/driver:libtest_driver.so",
    ],
    deps = [
        "//tests/api/python",
        "//tests/support:gpu",
    ],
)
