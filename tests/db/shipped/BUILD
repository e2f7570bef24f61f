load("//tools/rules:c.bzl", "c_test")

c_test(
    name = "shipped_test",
    size = "medium",
    data = [
        "//db:shipped",
        "//templates:manifests",
    ],
    deps = [
        "//tests/support:families",
        "//tests/support:process",
    ],
)

c_test(
    name = "built_in_test",
    size = "medium",
    deps = ["//tests/api/server:served"],
)
