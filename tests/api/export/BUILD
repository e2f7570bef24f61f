load("//tools/rules:c.bzl", "c_test")

c_test(
    name = "header_test",
    size = "medium",
    deps = [
        "//tests/db:fixture",
        "//tests/support:compiler",
        "//tests/support:families",
    ],
)
