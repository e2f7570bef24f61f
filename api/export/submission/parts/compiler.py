# Compiles a kernel as it was when it was tuned: with NVRTC, or with nvcc what NVRTC cannot take.

import ctypes
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

Data = dict[str, Any]
File = tuple[str, bytes]

# Added to a source that nvcc builds. It gives the kernel, or calls the launcher with the arguments at these addresses.
NVCC_ENTRY = """
#include <type_traits>
#include <utility>
#define TUNER_PRAGMA(words) _Pragma(#words)
#define TUNER_UNROLL(...) TUNER_PRAGMA(unroll __VA_ARGS__)
#define TUNER_EXPORT extern "C" __attribute__((visibility("default")))
template <class R, class... A, size_t... I>
void tuner_apply(R (*launcher)(A...), void **at, std::index_sequence<I...>) {
    launcher(*static_cast<std::remove_reference_t<A> *>(at[I])...);
}
template <class R, class... A> int tuner_apply(R (*launcher)(A...), void **at, size_t count) {
    if (count != sizeof...(A)) return cudaErrorInvalidValue;
    tuner_apply(launcher, at, std::index_sequence_for<A...>());
    return cudaGetLastError();
}
"""


@functools.cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def check(status: int, what: str) -> None:
    if status != 0:
        name = c_char_p()
        driver().cuGetErrorName(status, byref(name))
        raise RuntimeError(f"{what} failed: {(name.value or b'error').decode()} ({status})")


def cuda(function: str, *arguments: object) -> None:
    check(getattr(driver(), function)(*arguments), function)


def ask(function: str, *arguments: object) -> int:
    """The integer that a function of the driver writes to its first argument."""
    result = c_int()
    cuda(function, byref(result), *arguments)
    return result.value


def toolkits() -> list[Path]:
    """The named one, the usual one, and NVIDIA's wheels."""
    homes = [Path(home) for home in (os.environ.get("CUDA_HOME"), "/usr/local/cuda") if home]
    return homes + [Path(site, "nvidia", name) for site in sys.path if site for name in ("cu13", "cuda_nvrtc")]


@functools.cache
def nvrtc() -> tuple[ctypes.CDLL, list[str]]:
    """The library, and the options that it always needs."""
    newest = ask("cuDriverGetVersion") // 1000
    for home in toolkits():
        for path in (path for cuda in range(newest, 11, -1) for path in home.glob(f"lib*/libnvrtc.so.{cuda}")):
            for builtins in path.parent.glob("libnvrtc-builtins.so.*"):
                ctypes.CDLL(str(builtins))  # NVRTC would look for it on the linker's path alone.
            roots = [home / "include", *sorted(home.parent.glob("cuda_*/include"))]
            inner = ("", "cccl", "cooperative_groups", "cooperative_groups/details", "crt")
            library, major, minor = ctypes.CDLL(str(path)), c_int(), c_int()
            library.nvrtcVersion(byref(major), byref(minor))
            no_cache = ["--no-cache"] * ((major.value, minor.value) >= (12, 9))
            return library, no_cache + [f"-I{root / name}" for root in roots for name in inner]
    raise RuntimeError("NVRTC was not found; set CUDA_HOME")


def strings(items: Sequence[bytes]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * len(items))(*items)


class NvrtcKernel:
    def __init__(self, kernel: Data, files: list[File], architecture: str) -> None:
        library, common = nvrtc()
        (path, source), *headers = files
        contents = strings([content for _, content in headers])
        names = strings([name.encode() for name, _ in headers])
        options = [f"-arch=sm_{architecture}", "--no-source-include", *common, *kernel["options"]]
        expressions = [kernel["name"], *(f"&{name}" for name in kernel["variables"])]

        program = c_void_p()
        library.nvrtcCreateProgram(byref(program), source, path.encode(), len(headers), contents, names)
        for expression in expressions:
            library.nvrtcAddNameExpression(program, expression.encode())
        try:
            if library.nvrtcCompileProgram(program, len(options), strings([option.encode() for option in options])):
                log = self.read(program, "ProgramLog").decode(errors="replace")
                raise RuntimeError(f"{kernel['name']} does not compile:\n{log}")
            self.cubin = self.read(program, "CUBIN")
            self.symbol, *symbols = (self.lowered(program, expression) for expression in expressions)
        finally:
            library.nvrtcDestroyProgram(byref(program))
        self.variables = dict(zip(kernel["variables"], symbols, strict=True))

    @staticmethod
    def read(program: c_void_p, what: str) -> bytes:
        size = c_size_t()
        getattr(nvrtc()[0], f"nvrtcGet{what}Size")(program, byref(size))
        result = ctypes.create_string_buffer(size.value)
        getattr(nvrtc()[0], f"nvrtcGet{what}")(program, result)
        return result.raw

    @staticmethod
    def lowered(program: c_void_p, expression: str) -> bytes | None:
        symbol = c_char_p()
        nvrtc()[0].nvrtcGetLoweredName(program, expression.encode(), byref(symbol))
        return symbol.value

    @functools.cached_property
    def module(self) -> c_void_p:
        module = c_void_p()
        cuda("cuModuleLoadData", byref(module), self.cubin)
        return module

    @functools.cached_property
    def function(self) -> c_void_p:
        function = c_void_p()
        cuda("cuModuleGetFunction", byref(function), self.module, self.symbol)
        return function

    def variable(self, name: str) -> int:
        address = c_size_t()
        cuda("cuModuleGetGlobal_v2", byref(address), byref(c_size_t()), self.module, self.variables[name])
        return address.value


class NvccKernel:
    def __init__(self, kernel: Data, files: list[File], architecture: str) -> None:
        folders = [str(home / "bin") for home in toolkits()]
        nvcc = shutil.which("nvcc", path=os.pathsep.join([*folders, *os.get_exec_path()]))
        if not nvcc:
            raise RuntimeError(f"{kernel['name']} needs nvcc, which was not found; set CUDA_HOME")

        self.variables: list[str] = kernel["variables"]
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, *"d" * max(name.count("..") for name, _ in files))  # Names may lead upwards.
            for name, content in files:
                (root / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
                (root / name.lstrip("/")).write_bytes(content)
            (root / "tuner_entry.cu").write_text(self.entry(kernel, files[0][0].lstrip("/")))

            command = [nvcc, "tuner_entry.cu", "-I.", "-shared", "-o", "tuner_entry.so", *kernel["nvcc_options"]]
            command += [f"-gencode=arch=compute_{architecture},code=sm_{architecture}", "-Xlinker=--gc-sections"]
            command += ["--expt-relaxed-constexpr", "--extended-lambda"]
            command += ["-Xcompiler=-fPIC,-ffunction-sections,-fvisibility=hidden"]
            built = subprocess.run(command, cwd=root, capture_output=True, text=True, errors="replace")
            if built.returncode != 0:
                raise RuntimeError(f"{kernel['name']} does not compile:\n{built.stderr}")
            self.library = ctypes.CDLL(str(root / "tuner_entry.so"))

    def entry(self, kernel: Data, path: str) -> str:
        """Tuned constants are defined only after CUDA's own headers, which have words such as N and T."""
        options = kernel["options"]
        macros = [option[len("-D") :].split("=", 1) for option in options[len(options) - kernel["macro_count"] :]]
        lines = [NVCC_ENTRY, *(f"#define {name} {value}" for name, value in macros), f'#include "{path}"']
        if kernel["is_launcher"]:
            call = f"tuner_apply(&{kernel['name']}, tuner_at, tuner_count)"
            lines += [f"TUNER_EXPORT int tuner_call(void **tuner_at, int tuner_count) {{ return {call}; }}"]
        else:
            find = f"cudaGetFuncBySymbol(at, (const void *)&{kernel['name']})"
            lines += [f"TUNER_EXPORT int tuner_function(cudaFunction_t *at) {{ return {find}; }}"]
        for index, name in enumerate(self.variables):
            lines += [f"TUNER_EXPORT int tuner_{index}(void **at) {{ return cudaGetSymbolAddress(at, {name}); }}"]
        return "\n".join(lines) + "\n"

    @functools.cached_property
    def function(self) -> c_void_p:
        function = c_void_p()
        check(self.library.tuner_function(byref(function)), "cudaGetFuncBySymbol")
        return function

    def variable(self, name: str) -> int:
        address = c_size_t()
        check(getattr(self.library, f"tuner_{self.variables.index(name)}")(byref(address)), "cudaGetSymbolAddress")
        return address.value


Kernel = NvrtcKernel | NvccKernel


def compile_kernel(kernel: Data, all_files: list[File], stand_ins: list[File], capability: int) -> Kernel:
    """It needs no context, so threads may compile at once."""
    files = [all_files[index] for index in kernel["files"]]
    architecture = f"{capability}a" if capability >= 90 else str(capability)
    if kernel["compiler"] != "nvcc":
        try:
            return NvrtcKernel(kernel, files + [file for file in stand_ins if file[0] not in dict(files)], architecture)
        except RuntimeError:
            if kernel["compiler"] == "nvrtc":
                raise
    return NvccKernel(kernel, files, architecture)
