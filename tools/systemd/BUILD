filegroup(
    name = "units",
    srcs = glob([
        "*.service",
        "*.timer",
    ]),
    visibility = ["//:__subpackages__"],
)
