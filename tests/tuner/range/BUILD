load("//tools/rules:c.bzl", "c_test")

c_test(
    name = "choices_test",
    deps = [
        "//tests/db:fixture",
        "//tuner/range:choices",
    ],
)

c_test(
    name = "range_test",
    size = "medium",
    deps = [
        "//tests/db:fixture",
        "//tests/support:families",
        "//tests/support:gpu",
    ],
)
