"""Help, lists, suggestions, completion and colour."""

import os
import pty
import re
import shlex
import subprocess

import pytest
from support import MXCHECK, mxcheck

COMMANDS = re.findall(r"^  (\w+) ", mxcheck("--help"), re.MULTILINE)


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "complete"])
def test_each_command_has_help_with_examples_that_parse(command):
    text = mxcheck(command, "--help")
    assert text == mxcheck("help", command)
    assert ("--inject" in text) == (command == "screen")
    examples = re.findall(r"^  mxcheck (.*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        if "--op " not in example:  # whose file is read at once
            assert mxcheck(*shlex.split(example), "--help") == text


def test_the_list_is_short_and_leads_to_each_operation():
    text = mxcheck("list")
    assert len(text.splitlines()) < 40
    for name in re.findall(r"^  (\w+) ", text, re.MULTILINE):
        assert re.search(r"^    data +\w", mxcheck("list", name), re.MULTILINE)
    assert re.search(r"output +scale +e8m0 +128x12\n", mxcheck("list", "cast"))
    assert "nan-in-a-scale " in mxcheck("list", "data")


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("rnu", "run"),
        ("run --levle L0", "--level"),
        ("run --case gem", "gemm"),
        ("run --case cast:frmt=e4m3", "fmt"),
        ("run --case cast:data=nromal", "normal"),
        ("run --device cpu --kernel protable", "portable"),
        ("list atention", "attention"),
        ("run --case convolution", None),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(line, meant):
    suggested = re.findall(r"Did you mean (.*)\?", mxcheck(*line.split(), status=2))
    assert suggested == ([meant] if meant else [])


@pytest.mark.parametrize(
    ("line", "word", "choices"),
    [
        ("h", "h", "hunt habits"),
        ("run --de", "--de", "--device"),
        ("run --device ", "", "cuda cpu"),
        ("run --report ", "", ""),
        ("list gem", "gem", "gemm gemm_epilogue"),
        ("run --case cast:rule=", "", "floor ceil even rceil"),
        ("run --case cast:fmt=e4m3,ru", "e4m3,ru", "e4m3,rule="),
    ],
)
def test_a_line_is_completed(line, word, choices):
    line = f"mxcheck {line}"
    shell = {**os.environ, "COMP_LINE": line, "COMP_POINT": str(len(line))}
    assert mxcheck("complete", "mxcheck", word, "before", env=shell).split() == choices.split()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_the_verdict_is_coloured_only_on_a_terminal(no_color):
    arguments = ["run", "--device=cpu", "--case=cast:shape=4x32"]
    screen, terminal = pty.openpty()
    environment = {**os.environ, "NO_COLOR": no_color}
    subprocess.run([MXCHECK, *arguments], stdout=terminal, env=environment, check=True)
    assert (b"\033[1;32mPASS" in os.read(screen, 4096)) == (not no_color)
    assert "\033" not in mxcheck(*arguments)


def test_golden_says_how_large_the_file_will_be_before_it_writes(tmp_path):
    command = [MXCHECK, "golden", "--case=cast:shape=65536x32768", "--out", tmp_path / "large.h5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.terminate()
    assert "6.5 GB" in first
