load("//tools/rules:c.bzl", "c_test")

c_test(
    name = "submission_test",
    size = "medium",
    data = ["on_test_driver.py"],
    deps = [
        "//tests/support:families",
        "//tests/support:gpu",
        "@cuda//:headers",
    ],
)
