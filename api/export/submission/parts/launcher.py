# Turns a plan's steps into calls of the driver. All go to the default queue, one after another.

import ctypes
import math
from collections.abc import Callable, Mapping
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p

from compiler import Data, Kernel, NvccKernel, ask, check, cuda, driver

DEFAULT_QUEUE = None
COOPERATIVE, CLUSTER_DIMENSION = 2, 4  # CUlaunchAttributeID
MAX_DYNAMIC_SHARED, NON_PORTABLE_CLUSTERS = 8, 14  # CUfunction_attribute
TENSOR_TYPES = ["UINT8", "UINT16", "UINT32", "INT32", "UINT64", "INT64", "FLOAT16", "FLOAT32", "FLOAT64", "BFLOAT16"]
SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}

Addresses = Mapping[str, int]
Operation = Callable[[Addresses], None]


class Attribute(ctypes.Structure):
    _fields_ = (("id", c_uint64), ("value", c_uint * 16))


class LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("queue", c_void_p),
        ("attributes", ctypes.POINTER(Attribute)),
        ("attribute_count", c_uint),
    )


def expand(steps: list[Data]) -> list[Data]:
    """A step that is `like` an earlier one lists only what differs."""
    whole: list[Data] = []
    for step in steps:
        whole.append({**whole[step["like"]], **step} if "like" in step else step)
    return whole


def encode_tensor_map(place: int, tensor: Data, addresses: Addresses) -> None:
    rank = len(tensor["extents"])
    memory = ctypes.create_string_buffer(192)
    aligned = c_void_p(-(-ctypes.addressof(memory) // 64) * 64)
    base = c_void_p(addresses[tensor["of"][0]] + tensor["of"][1])
    layout = [(c_uint64 * rank)(*tensor[name]) for name in ("extents", "stride_bytes")]
    box = [(c_uint * rank)(*numbers) for numbers in (tensor["box"], [1] * rank)]
    no_interleave, promote_128_bytes, no_fill = 0, 2, 0
    modes = (no_interleave, SWIZZLES[tensor["swizzle_bytes"]], promote_128_bytes, no_fill)
    cuda("cuTensorMapEncodeTiled", aligned, TENSOR_TYPES.index(tensor["type"]), rank, base, *layout, *box, *modes)
    ctypes.memmove(place, aligned, 128)


class Arguments:
    """The step's member "@16" is what lies at byte 16: [buffer, offset], [bytes, bits] or a tensor map."""

    def __init__(self, step: Data) -> None:
        self.memory = (ctypes.c_longdouble * (step["argument_bytes"] // 16 + 1))()
        start = ctypes.addressof(self.memory)
        self.addresses = (c_void_p * len(step["arguments"]))(*(start + offset for offset in step["arguments"]))
        self.pointers: list[tuple[c_uint64, str, int]] = []
        self.tensor_maps: list[tuple[int, Data]] = []

        for place, field in ((start + int(key[1:]), field) for key, field in step.items() if key[0] == "@"):
            if isinstance(field, dict):
                self.tensor_maps.append((place, field))
            elif isinstance(field[0], str):
                self.pointers.append((c_uint64.from_address(place), field[0], field[1]))
            else:
                ctypes.memmove(place, field[1].to_bytes(8, "little", signed=True), field[0])

    def bind(self, addresses: Addresses) -> "ctypes.Array[c_void_p]":
        for pointer, buffer, offset in self.pointers:
            pointer.value = addresses[buffer] + offset
        for place, tensor in self.tensor_maps:
            encode_tensor_map(place, tensor, addresses)
        return self.addresses


def configure(step: Data, function: c_void_p, sm_count: int) -> LaunchConfig:
    """A persistent grid shrinks to the blocks that are resident at once."""
    grid, block, cluster, shared_bytes = step["grid"], step["block"], step["cluster"], step["shared"]
    cluster_blocks = math.prod(cluster)
    if shared_bytes > ask("cuFuncGetAttribute", MAX_DYNAMIC_SHARED, function):
        cuda("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED, shared_bytes)
    if cluster_blocks > 8:
        cuda("cuFuncSetAttribute", function, NON_PORTABLE_CLUSTERS, 1)

    wanted = [(CLUSTER_DIMENSION, tuple(cluster))] * (cluster_blocks > 1) + [(COOPERATIVE, (1,))] * step["cooperative"]
    attributes = (Attribute * len(wanted))(*(Attribute(*attribute) for attribute in wanted))
    config = LaunchConfig((cluster[0], *grid[1:]), tuple(block), shared_bytes, DEFAULT_QUEUE, attributes, len(wanted))

    width = grid[0]
    if step["persistent"]:
        if cluster_blocks > 1:
            resident = cluster_blocks * ask("cuOccupancyMaxActiveClusters", function, byref(config))
        else:
            per_sm = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
            resident = sm_count * ask(per_sm, function, math.prod(block), c_size_t(shared_bytes))
        width = min(width, resident // (grid[1] * grid[2]) // cluster[0] * cluster[0])
    config.grid[0] = width
    return config


def load_copy(to: Callable[[Addresses], int], source: tuple[str, int], size: int) -> Operation:
    def copy(addresses: Addresses) -> None:
        start = c_uint64(addresses[source[0]] + source[1])
        cuda("cuMemcpyDtoDAsync_v2", c_uint64(to(addresses)), start, c_size_t(size), DEFAULT_QUEUE)

    return copy


def load_constant(constant: Data, kernel: Kernel) -> Operation:
    address = kernel.variable(constant["variable"])
    return load_copy(lambda _: address, constant["from"], constant["bytes"])


def load_launch(step: Data, kernel: Kernel, sm_count: int) -> Operation:
    bind = Arguments(step).bind
    if "grid" not in step and isinstance(kernel, NvccKernel):
        launcher = kernel.library.tuner_call
        return lambda addresses: check(launcher(bind(addresses), len(step["arguments"])), "a launcher")

    function = kernel.function
    config = byref(configure(step, function, sm_count))
    launch = driver().cuLaunchKernelEx
    return lambda addresses: check(launch(config, function, bind(addresses), None), "a launch")


def load_step(step: Data, kernels: Mapping[int, Kernel], sm_count: int) -> list[Operation]:
    if "kernel" in step:
        kernel = kernels[step["kernel"]]
        constants = [load_constant(constant, kernel) for constant in step.get("constants", ())]
        return [*constants, load_launch(step, kernel, sm_count)]

    def to(addresses: Addresses) -> int:
        return int(addresses[step["to"][0]] + step["to"][1])

    def memset(addresses: Addresses) -> None:
        cuda("cuMemsetD8Async", c_uint64(to(addresses)), c_int(step["byte"]), c_size_t(step["bytes"]), DEFAULT_QUEUE)

    return [load_copy(to, step["from"], step["bytes"]) if "from" in step else memset]
