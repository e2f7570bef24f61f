load("//tools/rules:c.bzl", "c_test")

exports_files(["exports_test.c"])

c_test(
    name = "exports_test",
    size = "medium",
    data = [
        "//db:shipped",
        "//examples:files",
    ],
    deps = [
        "//tests/support:compiler",
        "//tests/support:gpu",
    ],
)
