"""Turns the arguments of `Kernel` into a manifest. Most mistakes are left for the manifest's reader to find."""

import ast
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tuner._signature import DTYPES, suggestion
from tuner.kernel._command import built_in_names

Extents = int | str | Sequence[int | str]
Manifest = dict[str, Any]

# What PyTorch's allocator gives, and so what kernels written for it assume. Other arrays are copied.
ALIGNMENT = 16

CUDA_TYPES = {
    **{"f32": "float", "f16": "__half", "bf16": "__nv_bfloat16", "f64": "double", "bool": "bool"},
    **{"i8": "signed char", "i16": "short", "i32": "int", "i64": "int64_t"},
    **{"u8": "unsigned char", "u16": "unsigned short", "u32": "unsigned", "u64": "uint64_t"},
    **{"f8_e4m3": "__nv_fp8_e4m3", "f8_e5m2": "__nv_fp8_e5m2"},
}
TORCH_TYPES = CUDA_TYPES | {"f16": "at::Half", "bf16": "at::BFloat16"}

_ROLES = {None: "input", "in": "input", "out": "output", "inout": "inout", "scratch": "scratch"}
_BUFFER = re.compile(
    r"(zeroed\s+)?(?:(in|out|inout|scratch)\s+)?(\w+)\s*\[(.*)\](?:\s*as\s+accessor(32|64))?", re.DOTALL
)
_SCALAR = re.compile(r"(\w+)\s*(?:=(.+))?", re.DOTALL)
_WORDS_OF_EXPRESSIONS = {"if", "else", "and", "or", "not", "in", "for", "True", "False"}
_NAMES_OF_THE_GPU = {"compute_capability", "sm_count", "shared_memory_limit"}
_KEYWORDS_OF_CALLS = {
    "shape",
    "out",
    "reference",
    "inputs",
    "range",
    "budget",
    "trials",
    "timeout",
    "fresh",
    "progress",
}


class Launch:
    """One of a Kernel's several launches.

    Args:
      kernel: its name, with any template arguments.
      args: the names of its arguments among the Kernel's `args`; by default, all of them.
      options: the other keys of a manifest's launch: grid, block, shared, cluster and so on. Those left out are the
        Kernel's.
    """

    def __init__(self, kernel: str, args: Sequence[str] | None = None, **options: Any) -> None:
        self.kernel = kernel
        self.args = args
        self.options = options


@dataclass(frozen=True)
class Description:
    manifest: Manifest  # Without its source and its reference.
    required_scalars: tuple[str, ...]  # The manifest's values for these only hold their places.


def format_manifest(manifest: Manifest) -> str:
    """A line for each key, and for each buffer, step and case."""

    def spell(key: str, value: Any) -> str:
        if key == "buffers":
            return "{\n" + ",\n".join(f"    {dump(name)}: {dump(each)}" for name, each in value.items()) + "\n  }"
        if key in ("steps", "cases"):
            return "[\n" + ",\n".join(f"    {dump(each)}" for each in value) + "\n  ]"
        return dump(value)

    def dump(value: Any) -> str:
        return json.dumps(value, default=_plain, allow_nan=False)

    return "{\n" + ",\n".join(f"  {dump(key)}: {spell(key, value)}" for key, value in manifest.items()) + "\n}\n"


def _plain(value: Any) -> Any:
    """Of a range, a set, or NumPy's numbers and arrays."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return sorted(value) if isinstance(value, set | frozenset) else list(value)
    raise TypeError(
        f"a Kernel is described by numbers, strings, lists and dicts, not by {value!r}; expressions are strings"
    )


def _split(text: str) -> list[str]:
    """At the commas outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _extents(given: Extents) -> list[int | str]:
    if isinstance(given, str):
        return list(_split(given))
    return list(given) if isinstance(given, Iterable) else [given]


def names_in(expression: str) -> list[str]:
    names = re.findall(r"(?<![\w.])[A-Za-z_]\w*\b(?!\s*\()", re.sub(r"'[^']*'", "", expression))
    return [name for name in names if name not in _WORDS_OF_EXPRESSIONS | _NAMES_OF_THE_GPU]


def _number(text: str) -> bool | int | float | None:
    try:
        number = ast.literal_eval(text.strip().capitalize())  # Which takes "true" too.
    except (SyntaxError, ValueError):
        return None
    return number if isinstance(number, int | float) else None


def _accessor(name: str, extents: list[str], index_type: str) -> Manifest:
    """PyTorch's PackedTensorAccessor: the address, the sizes and the strides."""
    strides = [" * ".join(f"({extent})" for extent in extents[axis + 1 :]) or "1" for axis in range(len(extents))]
    return {"struct": [name, {index_type: extents}, {index_type: strides}]}


class _Builder:
    def __init__(self, settings: Manifest, type_names: Mapping[str, str]) -> None:
        self._type_names = type_names
        self._taken = {*settings.get("parameters", ()), *settings.get("define", ())}
        self.dimensions = dict(settings.get("shape", {}))
        self.definitions: Manifest = {}
        self.buffers: Manifest = {}
        self.scalars: Manifest = {}
        self.required_scalars: list[str] = []
        self.arguments: Manifest = {}
        self.memsets: list[Manifest] = []
        self._type_dimensions: dict[str, str] = {}

    def add_buffer(self, name: str, found: re.Match[str], kernels: str) -> None:
        zeroed, role, element, extents, accessor_bits = found.groups()
        if zeroed and role not in ("out", "scratch"):
            raise ValueError(f'{name} is zeroed, which only "out" and "scratch" can be')
        count = _split(extents) or ["1"]
        for word in names_in(extents):
            if word not in self._taken:
                self.dimensions.setdefault(word, {})

        self.buffers[name] = {"type": self._type(name, element, kernels), "count": count, "role": _ROLES[role]}
        if role != "scratch":
            self.buffers[name]["alignment"] = ALIGNMENT
        if zeroed:
            self.memsets.append({"memset": name})
        self.arguments[name] = _accessor(name, count, f"i{accessor_bits}") if accessor_bits else name

    def _type(self, name: str, element: str, kernels: str) -> str:
        """A template argument in place of a type makes the type a dimension, which the arrays tell."""
        if element in DTYPES or element in self._taken:
            return element
        if element not in names_in(kernels):
            spellings = {spelt: short for table in (DTYPES, CUDA_TYPES) for short, spelt in table.items()}
            hint = f'; write "{spellings[element]}"' if element in spellings else suggestion(element, DTYPES)
            raise ValueError(
                f'the type of {name} is one of {" ".join(DTYPES)}, or a template argument, not "{element}"{hint}'
            )

        dimension = self._type_dimensions.setdefault(element, f"{element}_dtype" if self._type_dimensions else "dtype")
        choices = self.dimensions.setdefault(dimension, {"choices": list(self._type_names)}).get("choices", ())
        *others, last = [choice for choice in choices if choice in self._type_names] or ["f32"]
        branches = (f"'{self._type_names[each]}' if {dimension} == '{each}' else " for each in others)
        self.definitions[element] = "".join(branches) + f"'{self._type_names[last]}'"
        return dimension

    def add_scalar(self, name: str, found: re.Match[str]) -> None:
        element, value = found.groups()
        if element in self._type_dimensions:
            raise ValueError(f"the scalar {name} needs a type of its own, such as f32, not {element}")
        is_known = name in self.dimensions or name in self._taken
        if value and (is_known or _number(value) is None):
            self.arguments[name] = {element: value.strip()}
            return

        self.arguments[name] = {element: name}
        if is_known:
            return
        if name in _KEYWORDS_OF_CALLS:
            raise ValueError(f"a scalar cannot be called {name}, which is a keyword of tune; give it another name")
        number = _number(value) if value else 1
        self.scalars[name] = float(number or 0) if element.startswith(("f", "bf")) else number
        if not value:
            self.required_scalars.append(name)

    def step(self, launch: Launch | Mapping[str, Any], common: Manifest) -> Manifest:
        if not isinstance(launch, Launch):
            return dict(launch)
        names = list(self.arguments if launch.args is None else launch.args)
        for name in names:
            if isinstance(name, str) and name not in self.arguments:
                raise ValueError(
                    f'{launch.kernel} takes "{name}", which is not in args{suggestion(name, self.arguments)}'
                )

        step = {"kernel": launch.kernel, **common, **launch.options}
        step |= {key: _extents(step[key]) for key in ("grid", "block", "cluster") if key in step}
        return step | {"args": [self.arguments[name] if isinstance(name, str) else name for name in names]}


def _name_after(kernel: str) -> str:
    """Once tuned, a family takes its name from a built-in one, which nobody means by calling a function `scan`."""
    name = kernel.split("<")[0].split("::")[-1].strip()
    return f"{name}_kernel" if name in built_in_names() else name


def describe(
    kernel: str | Launch | Sequence[Launch | Mapping[str, Any]],
    args: Mapping[str, Any],
    launch_options: Manifest,
    settings: Manifest,
    *,
    uses_torch: bool,
) -> Description:
    """`settings` are keys of the manifest."""
    launches = [Launch(kernel)] if isinstance(kernel, str) else [kernel] if isinstance(kernel, Launch) else list(kernel)
    kernels = [each.kernel for each in launches if isinstance(each, Launch)]
    if not all(isinstance(each, Launch | Mapping) for each in launches) or not (kernels or "name" in settings):
        raise TypeError('the kernel is a name such as "scale<BLOCK>", or a list of tuner.Launch')
    if not isinstance(args, Mapping):
        raise TypeError('args is a dict in the order of the kernel\'s parameters, such as {"x": "f32[n]", "n": "i32"}')
    for key in settings.keys() & {"source", "buffers", "steps", "scalars", "reference", "cases", "format"}:
        raise TypeError(f"Kernel takes no {key}=; it follows from args and from tune")

    builder = _Builder(settings, TORCH_TYPES if uses_torch else CUDA_TYPES)
    texts = {name: spec.strip() for name, spec in args.items() if isinstance(spec, str)}
    for name, text in texts.items():
        if found := _BUFFER.fullmatch(text):
            builder.add_buffer(name, found, " ".join(kernels))
    for name, text in texts.items():
        if name not in builder.buffers:
            if not (found := _SCALAR.fullmatch(text)):
                raise ValueError(
                    f'{name} is "{text}", but should be like "f32[rows, cols]", "out f16[n]", "i32" or "f32 = 0.5"'
                )
            builder.add_scalar(name, found)
    builder.arguments = {name: builder.arguments.get(name, spec) for name, spec in args.items()}

    name = settings.get("name") or _name_after(kernels[0])
    manifest = {"format": 1, "name": name, "only_device_code": settings.get("compiler") != "nvcc", "macros": True}
    manifest |= settings | {
        "shape": builder.dimensions,
        "scalars": builder.scalars,
        "define": builder.definitions | dict(settings.get("define", {})),
        "buffers": builder.buffers,
        "steps": builder.memsets + [builder.step(launch, launch_options) for launch in launches],
    }
    used = {key: value for key, value in manifest.items() if value != {} or key == "tolerance"}
    return Description(json.loads(format_manifest(used)), tuple(builder.required_scalars))
