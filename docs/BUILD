load("//tools/rules:c.bzl", "embedded_files")

package(default_visibility = ["//:__subpackages__"])

exports_files([
    "family.schema.json",
    "tutorial.md",
])

embedded_files(
    name = "schema_files",
    srcs = ["family.schema.json"],
)

filegroup(
    name = "manual",
    srcs = glob(
        ["**"],
        exclude = ["BUILD"],
    ),
)
