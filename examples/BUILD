filegroup(
    name = "files",
    srcs = glob(
        ["**"],
        exclude = [
            "BUILD",
            "**/.gitignore",

            # What `make` leaves in the examples.
            "*/tuned*",
            "exported_qr/qr",
            "own_kernel/saxpy",
        ],
    ) + [
        "//examples/cholesky",
        "//examples/matmul",
        "//examples/rank_sum",
        "//examples/tutorial",
    ],
    visibility = ["//:__subpackages__"],
)
