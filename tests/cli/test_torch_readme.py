"""The README's example of assert_conforms, with the find that it shows."""

from itertools import pairwise

import pytest
from pages import assert_shows, blocks_of

pytest.importorskip("torch")


def test_the_readmes_example_fails_as_shown():
    (code, shown), *others = (
        (block, after)
        for (kind, block), (_, after) in pairwise(blocks_of("README.md"))
        if kind == "python"
    )
    assert not others
    with pytest.raises(AssertionError) as failure:
        exec(code, {"__name__": "readme"})
    assert_shows(f"AssertionError: {failure.value}", shown.splitlines())
