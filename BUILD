alias(
    name = "tuner",
    actual = "//tuner/cli:tuner",
)

filegroup(
    name = "top_pages",
    srcs = glob(["*.md"]) + ["LICENSE"],
    visibility = ["//tools:__subpackages__"],
)
