load("//tools/rules:c.bzl", "c_test")

exports_files(["faults_test.c"])

c_test(
    name = "faults_test",
    size = "medium",
    deps = [
        "//tests/support:families",
        "//tests/support:gpu",
    ],
)
