workspace(name = "tuner")

load("//tools/rules:cuda_repository.bzl", "cuda_repository")
load("//tools/rules:offline.bzl", "offline_repositories")

offline_repositories()

cuda_repository(name = "cuda")
