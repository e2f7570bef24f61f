# tools/bundle copies this target's runfiles.
sh_binary(
    name = "contents",
    testonly = True,
    srcs = ["run.sh"],
    data = [
        "//db:shipped",
        "//tests/gpu:programs",
        "//tuner/cli:tuner",
    ],
    tags = ["manual"],
)
