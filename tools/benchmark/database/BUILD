load("//tools/rules:c.bzl", "c_binary")

c_binary(
    name = "fill",
    srcs = ["fill.c"],
    deps = ["//db:store"],
)

c_binary(
    name = "ask",
    srcs = ["ask.c"],
    deps = ["//api/c:implementation"],
)
