load("//tools/rules:c.bzl", "c_test")

c_test(
    name = "tour_test",
    size = "medium",
    data = ["//tools:tour"],
    deps = ["//tests/support:gpu"],
)
