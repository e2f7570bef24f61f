"""Finds the headers of python3. The extension keeps to the stable ABI, so any version from 3.10 builds it for all."""

_BUILD = """
cc_library(
    name = "headers",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

def _python_repository_impl(ctx):
    for python in ["/usr/bin/python3", "python3"]:
        include = ctx.execute([python, "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')"]).stdout
        if include and ctx.path(include + "/Python.h").exists:
            ctx.symlink(include, "include")
            ctx.file("BUILD", _BUILD)
            return
    fail("Python.h was not found: run tools/setup, or install python3-dev")

python_repository = repository_rule(implementation = _python_repository_impl, local = True)
