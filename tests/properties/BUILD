load("//tools/rules:c.bzl", "c_library", "c_test")

package(default_testonly = True)

c_library(
    name = "support",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = ["//tests/db:fixture"],
)

[
    c_test(
        name = name,
        size = "medium",
        data = ["evaluate.py"],
        env_inherit = [
            "TUNER_ROUNDS",
            "TUNER_SEED",
        ],
        deps = [":support"] + deps,
    )
    for name, deps in {
        "same_answers_test": [
            "//tests/api/server:served",
            "//tests/support:compiler",
            "//tests/api/c:calls",
        ],
        "exchange_test": [],
        "expr_test": ["//tests/support:process"],
        "rule_test": [],
        "space_test": ["//kernels:space"],
        "translate_test": ["//tests/support:compiler"],
    }.items()
]
