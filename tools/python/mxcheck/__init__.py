"""Checks a Python kernel against mxcheck's MPFR references. See docs/python.md."""

from ._check import Result, bench, check, habits, hunt
from ._compare import Comparison, compare
from ._conforms import assert_conforms, define, mutants, trace
from ._golden import decode, open_golden, reference
from ._kernel import Accumulator, Case, Unsupported
from ._library import UsageError, get_include

__all__ = [
    "Accumulator",
    "Case",
    "Comparison",
    "Result",
    "Unsupported",
    "UsageError",
    "assert_conforms",
    "bench",
    "check",
    "compare",
    "decode",
    "define",
    "get_include",
    "habits",
    "hunt",
    "mutants",
    "open_golden",
    "reference",
    "trace",
]
