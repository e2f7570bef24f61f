"""Evaluates the expressions of `tuner_signature`, on numbers or on PyTorch's symbolic sizes."""

import functools
import math
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Expression: TypeAlias = int | float | str | list[Any]  # A constant, or [operator, operands...].
Values: TypeAlias = Mapping[Any, Any]


def _extreme(name: str, plain: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Python's min and max would compare symbolic sizes, and so tie a compiled graph to their order."""

    def of_two(a: Any, b: Any) -> Any:
        if isinstance(a, int | float | str) and isinstance(b, int | float | str):
            return plain(a, b)
        return getattr(sys.modules["torch"], name)(a, b)

    return lambda *items: functools.reduce(of_two, items[0] if len(items) == 1 else items)


def _cdiv(a: Any, b: Any) -> Any:
    return (a + b - 1) // b if b > 0 else -(-a // b)


def _whole(number: Any) -> Any:
    return number + 0 if hasattr(number, "__index__") else math.trunc(number)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "list": lambda *items: list(items),
    "not": operator.not_,
    "negate": operator.neg,
    "invert": lambda a: -a - 1,
    "abs": abs,
    "to_int": _whole,
    "to_float": lambda a: a * 1.0,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "modulo": operator.mod,
    "power": operator.pow,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": lambda a, b: (a | b) - (a & b),
    "cdiv": _cdiv,
    "round_up": lambda a, multiple: _cdiv(a, multiple) * multiple,
    "equal": lambda a, b: bool(a == b),
    "not_equal": lambda a, b: bool(a != b),
    "less": lambda a, b: bool(a < b),
    "less_equal": lambda a, b: bool(a <= b),
    "greater": lambda a, b: bool(a > b),
    "greater_equal": lambda a, b: bool(a >= b),
    "in": lambda item, items: item in items,
    "index": operator.getitem,
    "min": _extreme("sym_min", min),
    "max": _extreme("sym_max", max),
    "sum": sum,
    "len": len,
    "range": lambda *bounds: list(range(*bounds)),
    "to_list": list,
}

# What evaluating may raise at a shape that the manifest did not foresee.
FAILURES = (ArithmeticError, IndexError, TypeError, ValueError)


def evaluate(expression: Expression, values: Values) -> Any:
    match expression:
        case ["name", name]:
            return values[name]
        case ["if", chosen, condition, otherwise]:
            return evaluate(chosen if evaluate(condition, values) else otherwise, values)
        case ["and", first, second]:
            return evaluate(first, values) and evaluate(second, values)
        case ["or", first, second]:
            return evaluate(first, values) or evaluate(second, values)
        case ["for", item, items, condition, variable]:
            turns = ({**values, variable: each} for each in evaluate(items, values))
            return [evaluate(item, turn) for turn in turns if evaluate(condition, turn)]
        case [function, *operands]:
            return _FUNCTIONS[function](*(evaluate(operand, values) for operand in operands))
    return expression


def evaluate_extent(expression: Expression, values: Values) -> Any:
    """A whole number such as 8 / 2 counts as an integer."""
    return _whole(evaluate(expression, values))


def dimensions_in(expression: Expression) -> set[str]:
    match expression:
        case ["name", str(name)]:
            return {name}
        case [_, *operands]:
            return set().union(*map(dimensions_in, operands))
    return set()


def taken_branch(expression: Expression, values: Values) -> Expression:
    """Follows conditions that are known, since a branch that is not taken may name other dimensions."""
    match expression:
        case ["if", chosen, condition, otherwise] if dimensions_in(condition) <= values.keys():
            return taken_branch(chosen if evaluate(condition, values) else otherwise, values)
    return expression
