load("//tools/rules:c.bzl", "c_binary", "c_library", "c_test")

package(default_testonly = True)

c_binary(
    name = "libtest_disk.so",
    srcs = ["test_disk.c"],
    copts = ["-fno-sanitize=all"],
    linkshared = True,
)

c_library(
    name = "workload",
    srcs = ["workload.c"],
    hdrs = ["workload.h"],
    data = [":libtest_disk.so"],
    deps = [
        "//tests/api/server:served",
        "//tests/support:families",
        "//tests/support:gpu",
    ],
)

c_test(
    name = "kill_test",
    size = "large",
    deps = [":workload"],
)

c_test(
    name = "full_disk_test",
    size = "large",
    deps = [":workload"],
)

c_test(
    name = "newer_test",
    size = "medium",
    deps = [
        ":workload",
        "//tests/api/c:calls",
    ],
)
