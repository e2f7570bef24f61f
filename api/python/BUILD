load("//tools/rules:c.bzl", "c_binary")

package(default_visibility = ["//:__subpackages__"])

genrule(
    name = "library",
    srcs = ["//api/c:libtuner.so.0"],
    outs = ["tuner/lib/libtuner.so.0"],
    cmd = "cp $< $@",
)

genrule(
    name = "command",
    srcs = ["//tuner/cli:tuner"],
    outs = ["tuner/bin/tuner"],
    cmd = "cp $< $@",
)

# Given to the linker by its path, the library leaves no folder of the build in the extension's search path.
c_binary(
    name = "tuner/_native.abi3.so",
    srcs = glob(["native/*"]),
    additional_linker_inputs = ["tuner/lib/libtuner.so.0"],
    copts = ["-fvisibility=hidden"],
    linkopts = [
        "$(location tuner/lib/libtuner.so.0)",
        "-Wl,-rpath,$$ORIGIN/lib",
    ],
    linkshared = True,
    deps = [
        "//api/c:header",
        "@python//:headers",
    ],
)

filegroup(
    name = "package",
    srcs = glob([
        "tuner/**/*.py",
        "tuner/**/*.pyi",
    ]) + [
        "pyproject.toml",
        "tuner/_native.abi3.so",
        "tuner/bin/tuner",
        "tuner/lib/libtuner.so.0",
        "tuner/py.typed",
    ],
)
