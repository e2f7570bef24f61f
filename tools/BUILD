filegroup(
    name = "tour",
    srcs = ["tour.sh"],
    visibility = ["//:__subpackages__"],
)
