"""C targets with the project's language level and warnings."""

COPTS = [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-Wmissing-prototypes",
    "-Wformat=2",
    "-Werror",
]

def c_library(name, copts = [], **kwargs):
    native.cc_library(name = name, copts = COPTS + copts, linkstatic = True, **kwargs)

def c_binary(name, copts = [], **kwargs):
    native.cc_binary(name = name, copts = COPTS + copts, **kwargs)

def c_test(name, srcs = None, size = "small", linkopts = [], **kwargs):
    """A cmocka test, built from NAME.c unless `srcs` says otherwise."""
    native.cc_test(
        name = name,
        size = size,
        srcs = srcs or [name + ".c"],
        copts = COPTS,
        linkopts = linkopts + ["-lcmocka"],
        linkstatic = True,
        **kwargs
    )

def embedded_files(name, srcs, **kwargs):
    """A library that defines `const embedded_file NAME[]`, with paths relative to this package.

    A file of another package has its path from the root.

    Args:
      name: of the target and of the array; see base/embedded.h.
      srcs: the files to embed.
      **kwargs: passed to the library.
    """
    native.genrule(
        name = name + "_source",
        srcs = srcs,
        outs = [name + ".c"],
        cmd = "$(location //tools/rules:embed.sh) {} {}/ $(SRCS) > $@".format(name, native.package_name()),
        tools = ["//tools/rules:embed.sh"],
    )
    c_library(name = name, srcs = [name + ".c"], deps = ["//base"], **kwargs)
