package(default_visibility = ["//:__subpackages__"])

exports_files([
    "deb.sh",
    "wheel.sh",
])

# All that is installed, under one folder. tools/install, the .deb and the wheel all unpack it.
genrule(
    name = "tarball",
    srcs = [
        "tuner.pc.in",
        "//:top_pages",
        "//db:shipped",
        "//docs:manual",
        "//examples:files",
        "//api/python:package",
        "//tools/systemd:units",
        "//tuner/cli:tuner",
        "//api/c:libtuner.so.0",
        "//api/c:tuner.h",
    ],
    outs = ["tuner.tar.gz"],
    cmd = "$(location tarball.sh) $@ $(SRCS)",
    tools = ["tarball.sh"],
)
