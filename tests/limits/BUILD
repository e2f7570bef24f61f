load("//tools/rules:c.bzl", "c_test")

c_test(
    name = "limits_test",
    size = "medium",
    deps = ["//tests/support:process"],
)
