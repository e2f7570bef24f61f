workspace(name = "tuner")

load("//tools/rules:chart_js_repository.bzl", "chart_js_repository")
load("//tools/rules:cuda_repository.bzl", "cuda_repository")
load("//tools/rules:offline.bzl", "offline_repositories")
load("//tools/rules:python_repository.bzl", "python_repository")

offline_repositories()

cuda_repository(name = "cuda")

chart_js_repository(name = "chart_js")

python_repository(name = "python")
