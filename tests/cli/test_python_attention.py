"""Attention's enclosure holds every order of evaluation, and L1 fails its faults."""

import json

import mxcheck
import numpy as np
import pytest
from numpy_attention import Attention
from support import NIGHTLY

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

KEYS = {
    "in": ["bf16", "f16", "e4m3"],
    "mask": ["none", "causal", "causal_top_left"],
    "window": [0, 0, 5, 70],
    "gain": [1, 0.7],
    "softcap": [0, 30],
    "sinks": ["off", "on"],
    "lse": ["off", "natural", "base2"],
    "cache": ["dense", "paged"],
    "sequences": [1, 3],
    "kv_heads": [1, 2],
    "sharing": [1, 2],
}


def test_random_tiles_orders_and_splits_never_fail():
    seeds, passed = range(1000 if NIGHTLY else 100), 0
    for seed in seeds:
        random = np.random.default_rng(seed)
        keys = ",".join(
            f"{name}={random.choice(np.array(values, str))}" for name, values in KEYS.items()
        )
        shape = f"{random.integers(1, 12)}x{random.integers(1, 150)}x{random.choice([4, 32, 64])}"
        kernel = Attention(random.integers(8, 70), random.integers(1, 4), *random.random(2) < 0.5)
        result = mxcheck.check(kernel, f"attention:{keys},shape={shape},strides=dense", seed=seed)
        assert result.outcome != "FAIL", f"{kernel}\n{result}"
        passed += result.passed
    assert passed > 0.9 * len(seeds)


FAULTS = {
    "sign": ("in=e4m3", ""),
    "query stride": ("in=e4m3", ""),
    "descales": ("in=e4m3", ""),
    "vanishing": ("in=e4m3", ""),
    "stale maximum": ("in=e4m3", ""),
    "whole pages": ("cache=paged", "NaN"),
    "leak": ("mask=causal", "it is off by one in `key <= diagonal`"),
    "dropped key": ("in=bf16", ""),
    "scale": ("in=bf16", "gain is 1.01"),
    "gain": ("in=bf16", ""),
    "bf16 logits": ("in=bf16", "to bf16"),
    "missed rescale": ("in=bf16", ""),
    "heads": ("kv_heads=2,sharing=3", "it would pass with heads=interleaved"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_l1_fails_each_fault_on_a_case_that_the_mended_kernel_passes(fault):
    keys, cause = FAULTS[fault]
    result = mxcheck.check(
        Attention(fault=fault), f"attention:{keys},strides=dense", fail_fast=True
    )
    failed = [case["case"] for case in result.cases if case["verdict"] == "fail"]
    assert failed, result
    assert cause in result.summary, result
    assert mxcheck.check(Attention(), failed[0]).passed


@pytest.mark.parametrize(
    ("fault", "keys", "cause"),
    [
        (
            "dropped key",
            "in=e4m3,cache=paged,sinks=on,kv_heads=2,sharing=2,data=needle",
            "key 127 is dropped",
        ),
        ("last key of a tile", "data=needle", "in each wrong row one key is dropped"),
        ("one leak", "mask=causal_top_left,data=normal", "key 16 leaks through the mask"),
    ],
)
def test_the_key_that_is_wrong_is_named(fault, keys, cause):
    case = f"attention:{keys},sequences=1,strides=dense,shape=1000x260x32"
    assert cause in mxcheck.check(Attention(fault=fault), case).summary


@pytest.mark.parametrize("fault", ["missed rescale", "gain", "query stride"])
@pytest.mark.parametrize("data", ["needle", "pair", "rising"])
def test_no_key_is_blamed_for_another_fault(fault, data):
    case = f"attention:sharing=3,sequences=1,strides=dense,shape=40x260x32,data={data}"
    summary = mxcheck.check(Attention(fault=fault), case).summary
    assert "is dropped" not in summary
    assert "leaks" not in summary


def test_the_error_is_shown_against_the_keys_and_beside_a_plain_implementations(tmp_path):
    result = mxcheck.check(
        Attention(),
        "attention:strides=dense,data=normal",
        "L2",
        only=True,
        sizes="M=64, N<=4096, K=64",
        report=tmp_path,
    )
    assert result.passed, result
    growth = json.loads((tmp_path / "report.json").read_text())["growth"]
    points = next(each["points"] for each in growth if "shape=64xNx64" in each["case"])
    assert {64, 512, 4096} <= {point["k"] for point in points}
    assert all(point["rms_error"] < point["plain_rms_error"] < 0.02 for point in points)
    assert 'class="plain"' in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize("data", ["needle", "flat"])
def test_directed_data_leaves_most_outputs_one_answer(data):
    tensors = mxcheck.reference(f"attention:shape=64x256x64,data={data}")
    assert np.mean(tensors["lower"]["o"] == tensors["upper"]["o"]) > 0.8


def test_pages_are_shuffled_and_every_unused_slot_is_nan():
    inputs = mxcheck.reference("attention:cache=paged,sequences=3,shape=4x200x8")["input"]
    used = np.concatenate(
        [
            pages[np.arange(length) // 16] * 16 + np.arange(length) % 16
            for pages, length in zip(inputs["page_table"], np.diff(inputs["k_start"]), strict=True)
        ]
    )
    assert len(set(used)) == 200
    assert (np.diff(used) < 0).any()
    for name in "kv":
        is_finite = np.isfinite(mxcheck.decode(inputs[name], "bf16"))
        assert sorted(used) == list(np.flatnonzero(is_finite.any(1)))
        assert is_finite[used].all()
