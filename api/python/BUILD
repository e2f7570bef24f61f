filegroup(
    name = "package",
    srcs = glob(["tuner/*.py"]) + [
        "pyproject.toml",
        "tuner/py.typed",
    ],
    visibility = ["//:__subpackages__"],
)
