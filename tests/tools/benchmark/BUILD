load("//tools/rules:c.bzl", "c_test")

c_test(
    name = "report_test",
    deps = [
        "//tests/support:testing",
        "//tools/benchmark/kernels:harness",
    ],
)
