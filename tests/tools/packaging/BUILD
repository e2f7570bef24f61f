load("//tools/rules:c.bzl", "c_library", "c_test")

package(default_testonly = True)

c_library(
    name = "installed",
    srcs = ["installed.c"],
    hdrs = ["installed.h"],
    data = ["user.c.in"],
    deps = [
        "//tests/support:families",
        "//tests/support:gpu",
    ],
)

c_test(
    name = "packages_test",
    size = "medium",
    data = [
        "//tools/packaging:deb.sh",
        "//tools/packaging:tarball",
    ],
    deps = [":installed"],
)

c_test(
    name = "wheel_test",
    size = "medium",
    data = [
        "//tools/packaging:tarball",
        "//tools/packaging:wheel.sh",
    ],
    deps = [
        "//tests/support:families",
        "//tests/support:gpu",
        "@cuda//:headers",
    ],
)

# It runs Bazel itself, so it is started with `bazel run`, as .ci/run does.
c_test(
    name = "clone_test",
    size = "large",
    tags = ["manual"],
    deps = [":installed"],
)

c_test(
    name = "systemd_test",
    data = ["//tools/systemd:units"],
    deps = ["//tests/support:process"],
)
