"""Checks a Python kernel against mxcheck's MPFR references. See docs/python.md."""

from ._check import Result, bench, check, habits, hunt
from ._golden import decode, open_golden, reference
from ._kernel import Accumulator, Case, Unsupported
from ._library import UsageError

__all__ = [
    "Accumulator",
    "Case",
    "Result",
    "Unsupported",
    "UsageError",
    "bench",
    "check",
    "decode",
    "habits",
    "hunt",
    "open_golden",
    "reference",
]
