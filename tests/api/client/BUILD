load("//tools/rules:c.bzl", "c_test")

c_test(
    name = "client_test",
    size = "medium",
    deps = [
        "//api/client",
        "//api/server:http",
        "//tests/api/server:served",
        "//tuner/workers",
    ],
)
