filegroup(
    name = "units",
    srcs = glob([
        "*.service",
        "*.timer",
    ]),
    visibility = ["//tests:__subpackages__"],
)
