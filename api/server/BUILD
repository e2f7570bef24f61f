load("//tools/rules:c.bzl", "c_library", "embedded_files")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//tuner/cli:__pkg__",
])

c_library(
    name = "http",
    srcs = glob(["http/*.c"]),
    hdrs = glob(["http/*.h"]),
    # GPU hosts rarely have libmicrohttpd, so it is linked in.
    linkopts = [
        "-l:libmicrohttpd.a",
        "-lgnutls",
    ],
    deps = ["//db:store"],
)

c_library(
    name = "service",
    srcs = glob(["service/*.c"]),
    hdrs = glob(["service/*.h"]),
    linkopts = ["-pthread"],
    deps = ["//db:lookup"],
)

genrule(
    name = "chart_js",
    srcs = ["@chart_js//:chart.js"],
    outs = ["dashboard/chart.js"],
    cmd = "cp $< $@",
)

embedded_files(
    name = "served_files",
    srcs = glob(["dashboard/*"]) + [
        "openapi.json",
        ":chart_js",
    ],
)

c_library(
    name = "routes",
    srcs = glob(["routes/*.c"]),
    hdrs = glob(["routes/*.h"]),
    deps = [
        ":http",
        ":served_files",
        ":service",
        "//api/export",
        "//api/winners",
        "//db:import",
    ],
)

c_library(
    name = "server",
    srcs = [
        "dispatch.c",
        "dispatch.h",
        "server.c",
    ],
    hdrs = ["server.h"],
    deps = [":routes"],
)
