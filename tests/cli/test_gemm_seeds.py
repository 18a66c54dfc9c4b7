"""No correct kernel fails, whatever the seed."""

import os

import pytest
from support import MODELS, ROOT, run

SUITE = ROOT / "tests/cli/small_products.yaml"


@pytest.mark.parametrize("seed", range(int(os.environ.get("MXCHECK_SEEDS", "100"))))
def test_the_portable_kernel_and_every_model_pass(seed):
    assert " 0 failed, 0 errors" in run("--suite", SUITE, "--seed", seed, "--plugin", MODELS)
