"""Which sizes a traced reference leaves free, and what its graph assumes of them."""

import itertools
import math
import re
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sympy
import torch

from .._library import UsageError

MOST_FREE_SIZES = 8
# Multipliers that share no factor, so that an equation does not hold at them by chance.
_TRIALS = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)

_TEMPLATES = {
    "FloorDiv": "{} // {}",
    "CleanDiv": "{} // {}",
    "Mod": "{} % {}",
    "PythonMod": "{} % {}",
    "Pow": "{} ** {}",
    "PowByNatural": "{} ** {}",
    "FloatPow": "{} ** {}",
    "IntTrueDiv": "{} / {}",
    "FloatTrueDiv": "{} / {}",
    "ToFloat": "{}",
    "OpaqueUnaryFn_sqrt": "sqrt({})",
    "FloorToInt": "floor({})",
    "TruncToInt": "floor({})",
    "CeilToInt": "-floor(-{})",
}
_FOLDS = {"Add": "{} + {}", "Mul": "{} * {}", "Max": "max({}, {})", "Min": "min({}, {})"}


def expression_of(size: Any) -> Any:
    """Of a number, or of one of PyTorch's symbolic ones."""
    return size.node.expr if hasattr(size, "node") else sympy.sympify(size)


def _text(expression: Any) -> str:
    coefficient, rest = expression.as_coeff_Mul()
    if coefficient.is_Rational and coefficient.q > 1 and rest != 1:
        return f"({_text(coefficient.p * rest)} // {coefficient.q})"
    if expression.is_Symbol or expression.is_Rational:
        return f"({expression})"
    if expression.is_Float:
        return f"({float(expression)!r})"
    kind, parts = type(expression).__name__, list(map(_text, expression.args))
    if kind in _TEMPLATES:
        return f"({_TEMPLATES[kind].format(*parts)})"
    if kind not in _FOLDS:
        raise UsageError(f"the reference computes a size with {kind}, which mxcheck cannot express")
    text = parts[0]
    for part in parts[1:]:
        text = f"({_FOLDS[kind].format(text, part)})"
    return text


def _shapes_the_graph(guard: Any) -> bool:
    """PyTorch's other inequalities choose strides, or rule out sizes of 0 and 1."""
    place = guard.sloc.framework_loc
    if isinstance(guard.expr, sympy.Eq) or not isinstance(place, traceback.FrameSummary):
        return True
    return "slice" in place.name or not Path(place.filename).is_relative_to(torch.__path__[0])


def _holds(guard: Any, values: dict[Any, int]) -> bool:
    try:
        return bool(guard.xreplace({name: sympy.Integer(size) for name, size in values.items()}))
    except ZeroDivisionError:
        return True  # of an empty tensor


def _guards_of(environment: Any, symbols: Iterable[Any]) -> list[Any]:
    asserted = itertools.chain.from_iterable(environment.deferred_runtime_asserts.values())
    recorded = [*filter(_shapes_the_graph, environment.guards), *asserted]
    guards = dict.fromkeys(environment.replace(each.expr) for each in recorded)
    return [guard for guard in guards if guard.free_symbols and guard.free_symbols <= set(symbols)]


@dataclass
class FreeSize:
    """Symbols that keep the example's proportions."""

    factors: dict[Any, Any]
    example: int
    multiple: int
    least: int = 1
    name: str = ""

    def count_in(self, size: Any, name: str) -> None:
        """The name then stands for that size, and the symbols are multiples or parts of it."""
        coefficient, symbol = size.as_coeff_Mul()
        factor = int(coefficient) * self.factors[symbol] if symbol in self.factors else 1
        self.factors = {each: sympy.Rational(own, factor) for each, own in self.factors.items()}
        self.example, self.multiple = self.example * factor, self.multiple * factor
        self.least, self.name = self.least * factor, name

    def at(self, size: Any) -> dict[Any, Any]:
        return {symbol: factor * size for symbol, factor in self.factors.items()}


def _proportional(symbols: Iterable[Any], hints: dict[Any, int]) -> FreeSize:
    unit = math.gcd(*(hints[symbol] for symbol in symbols))
    return FreeSize({symbol: hints[symbol] // unit for symbol in symbols}, unit, unit)


def _solve(free: list[FreeSize], hints: dict[Any, int], equations: list[Any]) -> bool:
    """Whether the equations hold at some unrelated multiples."""
    for shift in range(3):
        values = dict(hints)
        for size, trial in zip(free, itertools.cycle(_TRIALS[shift:])):
            values |= size.at(size.multiple * trial)
        if not all(_holds(equation, values) for equation in equations):
            return False
    return True


def _linked(hints: dict[Any, int], equations: list[Any]) -> list[FreeSize]:
    """An equation links its symbols if they cannot grow apart."""
    sizes = [_proportional([symbol], hints) for symbol in hints]
    for equation in sorted(equations, key=lambda each: len(each.free_symbols)):
        if not _solve(sizes, hints, [equation]):
            joined = [size for size in sizes if equation.free_symbols & set(size.factors)]
            symbols = [symbol for size in joined for symbol in size.factors]
            sizes[sizes.index(joined[0])] = _proportional(symbols, hints)
            sizes = [size for size in sizes if size not in joined[1:]]
    return sizes


def _free_sizes(hints: dict[Any, int], guards: list[Any]) -> list[FreeSize]:
    equations = [guard for guard in guards if isinstance(guard, sympy.Eq)]
    free: list[FreeSize] = []
    for size in _linked(hints, equations):
        if _solve([*free, size], hints, equations):
            free.append(size)
    free = free[-MOST_FREE_SIZES:]
    for size in free:
        for size.multiple in sympy.divisors(size.example):  # noqa: B020
            if _solve(free, hints, equations):
                break
        bounds = [guard for guard in guards if guard.free_symbols <= set(size.factors)]
        size.least = next(
            tried
            for tried in range(size.multiple, size.example + 1, size.multiple)
            if all(_holds(guard, size.at(tried)) for guard in bounds)
        )
    return free


class Sizes:
    """Names the free sizes M, N, K and D4 onwards, and writes other sizes in terms of them."""

    def __init__(
        self, shapes: list[Any], preferred: dict[str, Any], ties: Iterable[tuple[Any, Any]] = ()
    ) -> None:
        """`shapes` are the inputs'. Each name goes to the first unnamed size that it prefers.

        Each pair of `ties` stays equal if it is so in the examples.
        """
        symbolic = [size for shape in shapes for size in shape if hasattr(size, "node")]
        symbols = [symbol for size in symbolic for symbol in size.node.expr.free_symbols]
        environment = symbolic[0].node.shape_env if symbolic else None
        self.hints = {
            symbol: int(environment.size_hint(symbol)) for symbol in symbols if environment
        }
        self.guards = _guards_of(environment, self.hints) if symbolic else []
        for tie in (sympy.Eq(*map(expression_of, pair)) for pair in ties):
            self.guards += [tie] if tie.free_symbols and _holds(tie, self.hints) else []
        self.free = _free_sizes(self.hints, self.guards)
        for name, sizes in preferred.items():
            self._name(name, list(map(expression_of, sizes)))
        for name in "K", *(f"d{place}" for place in range(4, MOST_FREE_SIZES + 1)), "M", "N":
            self._name(name, sorted(self.hints, key=lambda symbol: -self.hints[symbol]))
        # In units of its multiple, so that exact divisions cancel.
        self.in_units = {symbol: sympy.Integer(hint) for symbol, hint in self.hints.items()}
        self.units = {}
        for size in self.free:
            unit = sympy.Dummy(integer=True, positive=True)
            self.in_units |= size.at(size.multiple * unit)
            self.units[unit] = sympy.Symbol(size.name, integer=True, positive=True) / size.multiple

    def _name(self, name: str, candidates: list[Any]) -> None:
        for candidate, size in itertools.product(candidates, self.free):
            is_open = not size.name and all(other.name != name for other in self.free)
            if is_open and candidate.free_symbols & set(size.factors):
                size.count_in(candidate, name)

    def text(self, size: Any) -> str:
        expression = expression_of(size)
        if not expression.free_symbols <= set(self.hints):
            raise UsageError("a size or a number in the reference depends on a tensor's values")
        return _text(self._named(expression))

    def _named(self, expression: Any) -> Any:
        simplest = expression.xreplace(self.in_units)
        with sympy.evaluate(not simplest.has(sympy.Function)):
            return simplest.xreplace(self.units)

    def keep_at_least(self, text: str) -> None:
        """Each size that a text names stays as large as the example's."""
        for size in self.free:
            size.least = size.example if re.search(rf"\b{size.name}\b", text) else size.least

    def values(self, sizes: dict[str, int]) -> dict[Any, int]:
        """Of each symbol, given each free size by name."""
        values = dict(self.hints)
        for size in self.free:
            values |= {symbol: int(each) for symbol, each in size.at(sizes[size.name]).items()}
        return values

    def broken_guard(self, values: dict[Any, int]) -> str | None:
        broken = (guard for guard in self.guards if not _holds(guard, values))
        return next((str(self._named(guard)) for guard in broken), None)

    @staticmethod
    def shape_at(shape: Any, values: dict[Any, int]) -> tuple[int, ...]:
        known = {symbol: sympy.Integer(size) for symbol, size in values.items()}
        return tuple(int(expression_of(size).xreplace(known)) for size in shape)
