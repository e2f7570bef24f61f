load("//tools/rules:c.bzl", "c_binary")

c_binary(
    name = "constant",
    srcs = ["constant.c"],
    deps = ["//api/server:http"],
)
