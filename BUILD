alias(
    name = "tuner",
    actual = "//tuner/cli:tuner",
)
