filegroup(
    name = "sources",
    testonly = True,
    srcs = glob([
        "*.cu",
        "*.cuh",
    ]),
    visibility = ["//tests:__subpackages__"],
)
