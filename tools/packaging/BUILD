package(default_visibility = ["//:__subpackages__"])

exports_files(["deb.sh"])

# All that is installed, under one folder. tools/install and the .deb both unpack it.
genrule(
    name = "tarball",
    srcs = [
        "tuner.pc.in",
        "//:top_pages",
        "//db:shipped",
        "//docs:manual",
        "//examples:files",
        "//tools/python:package",
        "//tools/systemd:units",
        "//tuner/cli:tuner",
        "//tuner/library:libtuner.so.0",
        "//tuner/library:tuner.h",
    ],
    outs = ["tuner.tar.gz"],
    cmd = "$(location tarball.sh) $@ $(SRCS)",
    tools = ["tarball.sh"],
)
