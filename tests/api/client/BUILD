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

c_test(
    name = "application_test",
    size = "medium",
    data = ["forking.py"],
    deps = [
        "//tests/api/c:calls",
        "//tests/api/python",
        "//tests/api/server:served",
    ],
)
