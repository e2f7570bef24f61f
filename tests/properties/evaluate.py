"""evaluate.py FILE: runs the first line of the file, and prints the value of each further line, or "error".

Python parses and computes. This adds only where a manifest's language is narrower: integers have 64 bits, fractions
are finite, a tuple or a range is a list of limited length, lists have no order, and strings no arithmetic.
"""

import ast
import functools
import math
import operator
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

MAX_ITEMS = 2**20
OPERATORS = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
}


class Unordered(list):
    __lt__ = __le__ = __gt__ = __ge__ = None


def require(condition: bool) -> None:
    if not condition:
        raise ValueError


def narrow(value: Any) -> Any:
    if isinstance(value, (list, tuple, range)):
        require(len(value) <= MAX_ITEMS)
        return Unordered(value)
    require(not isinstance(value, complex))
    require(not isinstance(value, int) or -(2**63) <= value < 2**63)
    require(not isinstance(value, float) or math.isfinite(value))
    return value


def operate(name: str, a: Any, b: Any) -> Any:
    require(not isinstance(a, str) and not isinstance(b, str))
    require(name == "Add" or not isinstance(b, list))

    # What is sure to be too large is refused before Python fills the memory with it.
    if isinstance(b, int):
        require(not (name == "Pow" and isinstance(a, int) and abs(a) > 1 and b > 64))
        require(not (name == "LShift" and a != 0 and b > 64))
        require(not (name == "Mult" and isinstance(a, list) and len(a) * b > MAX_ITEMS))
    return narrow(OPERATORS[name](a, b))


def add_up(items: Iterable[Any]) -> Any:
    """From left to right, as `sum` itself did before Python 3.12."""
    return functools.reduce(functools.partial(operate, "Add"), items, 0)


def cdiv(a: Any, b: Any) -> Any:
    return -(-(a * 1.0 if isinstance(b, float) else a) // b)


def call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


class Narrowing(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp):
            return call("operate", ast.Constant(type(node.op).__name__), node.left, node.right)
        makes_a_value = isinstance(node, (ast.UnaryOp, ast.Call, ast.Tuple, ast.List, ast.ListComp))
        return call("narrow", node) if makes_a_value else node


def describe(source: str, names: dict[str, Any]) -> str:
    try:
        tree = ast.fix_missing_locations(Narrowing().visit(ast.parse(source, mode="eval")))
        value = eval(compile(tree, "", "eval"), names)
    except (ArithmeticError, IndexError, SyntaxError, TypeError, ValueError):
        return "error"
    if isinstance(value, (list, str)):
        return f"{'str' if isinstance(value, str) else 'list'} of {len(value)}"
    return f"float {value:.17g}" if isinstance(value, float) else f"{type(value).__name__} {value:d}"


def main() -> None:
    warnings.simplefilter("ignore")
    names: dict[str, Any] = {
        "narrow": narrow,
        "operate": operate,
        "sum": add_up,
        "cdiv": cdiv,
        "round_up": lambda a, b: cdiv(a, b) * b,
    }
    assignments, *sources = Path(sys.argv[1]).read_text().splitlines()
    exec(assignments, names)
    for source in sources:
        print(describe(source, names))


main()
