filegroup(
    name = "tour",
    srcs = ["tour.sh"],
    data = ["//db:shipped"],
    visibility = ["//:__subpackages__"],
)
