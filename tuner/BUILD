# Nothing in kernels/, db/ or api/ may use what is under this folder.
package_group(
    name = "users",
    packages = [
        "//",
        "//tests/...",
        "//tools/...",
        "//tuner/...",
    ],
)
