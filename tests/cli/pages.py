"""Does what a page of the manual says, as a reader would."""

import os
import re
import shlex
import subprocess

from support import ROOT


def blocks_of(page):
    text = (ROOT / page).read_text()
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def commands_in(block):
    """Each with the lines that it is shown to print."""
    parts = [part.splitlines() for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    return [(command, shown) for command, *shown in parts]


def edited(text, diff):
    old, new = ("".join(line[1:] + "\n" for line in diff if line[0] == sign) for sign in "-+")
    assert text.count(old) == 1, old
    return text.replace(old, new)


def assert_shows(output, shown):
    """Three dots stand for anything, and other lines may come between."""
    lines = [".*".join(map(re.escape, line.split("..."))) for line in shown if line != "..."]
    rest = output
    for line in lines:
        found = re.search(f"^{line}$", rest, re.MULTILINE)
        assert found, f"{line}\nis not in\n{output[-4000:]}"
        rest = rest[found.end() :]


def follow(pages, folder, leaves_out=lambda command: False, **environment):
    """In one shell. A block of code is a file, which its first line names."""
    files, script, expected = {}, [], []
    for kind, block in (block for page in pages for block in blocks_of(page)):
        if kind != "console":
            name = block.split()[1]
            is_edit = kind == "diff"
            files[name] = edited(files[name], block.splitlines()[1:]) if is_edit else block
            script.append(f"printf %s {shlex.quote(files[name])} >{name}")
            continue
        for command, shown in commands_in(block):
            if not leaves_out(command):
                log = folder / f"{len(expected)}.log"
                line = re.sub("^tools/", f"{ROOT}/tools/", command)
                script.append(f"{{ {line}; }} >{log} 2>&1; echo status $? >>{log}")
                expected.append((command, shown, log))
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **environment}
    subprocess.run(["bash"], input="\n".join(script), text=True, cwd=folder, env=variables)
    for command, shown, log in expected:
        fails = command.startswith("mxcheck") and any(line.startswith("FAIL") for line in shown)
        assert_shows(log.read_text(), [*shown, f"status {int(fails)}"])
    return len(expected)
