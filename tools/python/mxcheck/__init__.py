"""Checks a Python kernel against mxcheck's MPFR references. See docs/python.md."""

from ._check import Result, bench, check, habits, hunt
from ._compare import Comparison, compare
from ._golden import decode, open_golden, reference
from ._kernel import Accumulator, Case, Unsupported
from ._library import UsageError

__all__ = [
    "Accumulator",
    "Case",
    "Comparison",
    "Result",
    "Unsupported",
    "UsageError",
    "bench",
    "check",
    "compare",
    "decode",
    "habits",
    "hunt",
    "open_golden",
    "reference",
]
