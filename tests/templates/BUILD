load("//tools/rules:c.bzl", "c_test")

[
    c_test(
        name = "templates_{}_test".format(architecture),
        size = "large",
        srcs = ["templates_test.c"],
        args = [architecture],
        env_inherit = ["TUNER_TEMPLATES_CACHE"],
        deps = ["//tests/support:process"],
    )
    for architecture in [
        "sm_80",
        "sm_89",
        "sm_90",
        "sm_100",
    ]
]

c_test(
    name = "portability_test",
    size = "large",
    env_inherit = ["TUNER_TEMPLATES_CACHE"],
    deps = [
        "//db:lookup",
        "//kernels:runtime",
        "//kernels:space",
        "//tests/support:process",
    ],
)

c_test(
    name = "qr_plans_test",
    deps = [
        "//kernels:manifest",
        "//kernels:space",
        "//tests/support:testing",
    ],
)
