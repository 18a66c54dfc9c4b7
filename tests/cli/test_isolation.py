"""A kernel that crashes or hangs costs one case, and no plug-in decides how mxcheck ends."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import BUILD, MXCHECK, mxcheck, report, run

UNRULY = ["--plugin", BUILD / "tests/libunruly.so", "--timeout", 1]
ONE_CASE = ["--device=cpu", "--kernel=exits", "--case=cast:shape=4x32"]
COMMANDS = {
    "run": ONE_CASE,
    "bench": ONE_CASE,
    "habits": ["--device=cpu", "--kernel=exits"],
    "probe": ["--device=cpu"],
    "list": [],
}


def told(**misdeeds):
    """More than one thread, so that there are others to leave in a bad state."""
    variables = {f"UNRULY_{moment.upper()}": misdeed for moment, misdeed in misdeeds.items()}
    return {**os.environ, "OMP_NUM_THREADS": "3", **variables}


def cases(*shapes):
    return [f"--case=cast:shape={shape}" for shape in shapes]


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("crashes", "the kernel crashed (Segmentation fault)"),
        ("aborts", "the kernel crashed (Aborted)"),
        ("exits", "the kernel ended the process with status 0"),
        ("exits_in_order", "the kernel ended the process with status 0"),
        ("hangs", "the kernel hung"),
    ],
)
def test_the_run_goes_on(tmp_path, kernel, reason):
    shapes = cases("4x64", "5x64", "300x1024", "5x32")
    results = report(tmp_path, *UNRULY, "--kernel", kernel, *shapes, status=1)["cases"]
    assert [result["verdict"] for result in results] == ["pass", "error", "pass", "error"]
    assert reason in results[1]["reason"]


def test_a_kernel_that_keeps_hanging_is_given_up(tmp_path):
    shapes = cases("5x1", "5x2", "5x3", "4x64")
    results = report(tmp_path, *UNRULY, "--kernel", "hangs", *shapes, status=1)["cases"]
    assert [result["verdict"] for result in results] == ["error"] * 4
    assert results[3]["reason"] != results[2]["reason"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("moment", "words"), [("load", "loaded"), ("entry", "loaded"), ("unload", "unloaded")]
)
def test_a_plugin_that_ends_its_process_while_it_loads_or_unloads(command, moment, words):
    for misdeed, end in [
        ("exit", "ended the process with status 0"),
        ("_exit", "ended the process with status 0"),
        ("crash", "crashed (Segmentation fault)"),
    ]:
        environment = told(**{moment: misdeed})
        output = mxcheck(command, *UNRULY, *COMMANDS[command], env=environment, status=2)
        assert f"libunruly.so {end} while it was {words}" in output


def test_a_plugin_that_hangs_while_it_loads_or_unloads():
    def stopped(command, moment):
        environment = told(**{moment: "hang"})
        return mxcheck(command, *UNRULY, *COMMANDS[command], env=environment, status=2)

    ways = [(command, moment) for command in COMMANDS for moment in ("load", "unload")]
    with ThreadPoolExecutor(len(ways)) as pool:
        for (_, moment), output in zip(
            ways, pool.map(lambda way: stopped(*way), ways), strict=True
        ):
            assert f"hung while it was {moment}ed" in output


def test_a_plugin_may_start_threads_while_it_loads():
    arguments = [*UNRULY, "--kernel=uses_its_pool", *cases("5x32")]
    assert "1 passed" in run(*arguments, env=told(load="pool"))


@pytest.mark.parametrize("mode", ["--in-process", "--exact-buffers"])
@pytest.mark.parametrize(("kernel", "misdeed"), [("exits", "_exit"), ("exits_in_order", "exit")])
def test_with_no_child_an_exit_is_still_no_pass(mode, kernel, misdeed):
    arguments = [*UNRULY, mode, "--kernel", kernel]
    assert "ended the process with status 0" in run(*arguments, *cases("5x32"), status=2)
    for moment in "load", "unload":
        output = run(*arguments, *cases("4x32"), env=told(**{moment: misdeed}), status=2)
        assert "ended the process with status 0" in output


@pytest.mark.parametrize("mode", [[], ["--in-process"]])
def test_no_thread_keeps_a_plugins_rounding_mode(mode):
    arguments = [*UNRULY, *mode, "--kernel=rounds_upward", *cases("4x32", "3x64")]
    assert "2 passed" in run(*arguments, env=told(load="round"))


def test_a_replay_keeps_the_options_that_bear_on_its_verdict(tmp_path):
    ledger = tmp_path / "known.yaml"
    ledger.write_text("failures: [{case: 'cast:shape=4x32', reason: mended since}]")
    options = ["--kernel=hangs", "--known-failures", ledger, "--strict", "--reference=cpu"]
    results = report(tmp_path / "report", *UNRULY, *options, *cases("5x32", "4x32"), status=1)
    for result, words in zip(results["cases"], ["after 1 s", "unexpected pass"], strict=True):
        assert "--reference cpu --timeout 1 --strict" in result["replay"]
        again = subprocess.run(result["replay"], shell=True, capture_output=True, text=True)
        assert again.returncode == 1
        assert words in again.stdout
    for mode in "--exact-buffers", "--in-process":
        assert mode in report(tmp_path / "report", mode, *cases("4x32"))["cases"][0]["replay"]


def test_a_reader_that_has_gone_is_not_blamed_on_the_plugin():
    reader, writer = os.pipe()
    os.close(reader)
    command = [MXCHECK, "list", *map(str, UNRULY)]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
