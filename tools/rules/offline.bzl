"""Stand-ins for three repositories that Bazel would download, although a C build never uses them."""

def _files_repository_impl(ctx):
    for path, content in ctx.attr.files.items():
        ctx.file(path, content, executable = False)

_files_repository = repository_rule(
    implementation = _files_repository_impl,
    attrs = {"files": attr.string_dict()},
)

def _native_rules(*names):
    return "".join(["def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(name) for name in names])

# buildifier: disable=unnamed-macro
def offline_repositories():
    _files_repository(
        name = "rules_cc",
        files = {"cc/BUILD": "", "cc/defs.bzl": _native_rules("cc_library", "cc_toolchain", "cc_toolchain_suite")},
    )
    _files_repository(
        name = "bazel_skylib",
        files = {"BUILD": "", "bzl_library.bzl": "def bzl_library(**kwargs):\n    pass\n"},
    )
    _files_repository(
        name = "rules_python",
        files = {"python/BUILD": "", "python/defs.bzl": _native_rules("py_binary", "py_test")},
    )
