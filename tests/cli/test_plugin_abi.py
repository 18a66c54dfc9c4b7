"""Plug-ins that are older or newer than this mxcheck."""

import re
import shutil

import pytest
from plugin_builds import build_plugin
from support import ROOT, mxcheck, report, run

EXAMPLE = (ROOT / "examples/plugin/my_cast.c").read_text().split("const mxc_plugin *")[0]
CAST = "cast:in=f32,fmt=e4m3,rule=floor,data=normal,shape=4x64"


def plugin_source(operations, functions=EXAMPLE):
    rows = "".join(
        f'{{.name = "k{i}", .op = "{op}", .supports = supports, .run = run}},'
        for i, op in enumerate(operations)
    )
    return f"""{functions}
        const mxc_plugin *mxcheck_plugin(void) {{
            static const mxc_kernel kernels[] = {{{rows}}};
            static const mxc_plugin plugin = {{MXC_PLUGIN_ABI, {len(operations)}, kernels}};
            return &plugin;
        }}"""


@pytest.mark.parametrize(("reply", "verdict"), [("NULL", "pass"), ('"no room"', "error")])
def test_each_run_follows_its_preparation(tmp_path, reply, verdict):
    functions = f"""{EXAMPLE}
        static size_t one_byte(const mxc_call *call) {{ return call != NULL; }}
        static const char *prepare(const mxc_call *call) {{
            *(char *)call->workspace = 42;
            return {reply};
        }}
        static const char *run_prepared(const mxc_call *call) {{
            return *(char *)call->workspace == 42 ? run(call) : NULL;
        }}"""
    members = ".run = run_prepared, .prepare = prepare, .workspace_bytes = one_byte"
    plugin = build_plugin(
        tmp_path, plugin_source(["cast"], functions).replace(".run = run", members)
    )
    arguments = ["--plugin", plugin, "--case", CAST]
    (case,) = report(tmp_path / "report", *arguments, status=int(verdict != "pass"))["cases"]
    assert case["verdict"] == verdict


def headers_with(folder, *edits):
    headers = shutil.copytree(ROOT / "include", folder / "include")
    text = (headers / "mxcheck/plugin.h").read_text()
    for pattern, replacement in edits:
        text, count = re.subn(pattern, replacement, text, flags=re.DOTALL)
        assert count == 1, pattern
    (headers / "mxcheck/plugin.h").write_text(text)
    return headers


def test_a_plugin_built_with_fewer_members_works(tmp_path):
    """It is to this mxcheck as today's will be to a later one."""
    headers = headers_with(
        tmp_path,
        (r"(\(\*variant_count\)[^;]*;).*?(} mxc_kernel;)", r"\1\2"),
        (r"int dimension_count.*?(} mxc_call;)", r"\1"),
        (r"static inline int64_t mxc_size.*?\n}", ""),
        (r"int flat;.*?(} mxc_argument;)", r"int64_t reserved[9];\1"),
        (r"int order_varies;.*?(} mxc_accumulator;)", r"int64_t reserved[13];\1"),
    )
    plugin = build_plugin(tmp_path, plugin_source(["cast", "cast"]), headers)
    cases = report(tmp_path / "report", "--plugin", plugin, "--case", CAST)["cases"]
    assert [(case["kernel"], case["verdict"]) for case in cases] == [("k0", "pass"), ("k1", "pass")]


@pytest.mark.parametrize(
    "edit",
    [
        (r"} mxc_kernel;", r"void *newer;\g<0>"),
        (r"} mxc_call;", r"void *newer;\g<0>"),
        (
            r"int64_t reserved\[(\d+)\][^;]*;(\s*} mxc_argument;)",
            r"int64_t newer, reserved[\1-1];\2",
        ),
        (r"int64_t reserved\[(\d+)\][^;]*;(\s*} mxc_accum)", r"int64_t newer, reserved[\1-1];\2"),
    ],
)
def test_a_plugin_built_with_more_members_is_refused(tmp_path, edit):
    plugin = build_plugin(tmp_path, plugin_source(["cast"]), headers_with(tmp_path, edit))
    assert "built for a newer mxcheck" in run("--plugin", plugin, "--case", CAST, status=2)


def test_an_abi_without_sizes_is_refused(tmp_path):
    plugin = build_plugin(tmp_path, plugin_source(["cast"]).replace("MXC_PLUGIN_ABI", "2"))
    assert "is not MXC_PLUGIN_ABI" in run("--plugin", plugin, "--case", CAST, status=2)


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_positional_initialisers_in_cpp_need_not_grow(tmp_path):
    source = f"""{EXAMPLE}
        static mxc_accumulator sums(const mxc_call *) {{ return {{23, MXC_F32, 1, NULL, 0}}; }}
        const mxc_plugin *mxcheck_plugin() {{
            static const mxc_kernel kernel = {{"k", "cast", MXC_CPU, supports, run,
                                              NULL, NULL, sums, NULL}};
            static const mxc_plugin plugin = {{MXC_PLUGIN_ABI, 1, &kernel}};
            return &plugin;
        }}"""
    plugin = build_plugin(tmp_path, source, language=["-xc++", "-std=c++17"])
    assert " 1 passed" in run("--plugin", plugin, "--case", CAST)


def test_a_call_has_its_dimensions_by_name(tmp_path):
    functions = """
        #include <mxcheck/plugin.h>
        #include <stdio.h>
        static const char *supports(const mxc_call *call) {
            static char text[100];
            snprintf(text, sizeof text, "%d: %d %d %d", call->dimension_count,
                     (int)mxc_size(call, "M"), (int)mxc_size(call, "N"), (int)mxc_size(call, "K"));
            return text;
        }
        static const char *run(const mxc_call *call) { return call->text; }"""
    plugin = build_plugin(tmp_path, plugin_source(["cast", "gemm"], functions))
    chosen = ["--case", CAST, "--case", "gemm:a=bf16,data=normal,shape=3x5x32"]
    cases = report(tmp_path / "report", "--plugin", plugin, *chosen, status=2)["cases"]
    assert [case["reason"] for case in cases] == ["2: 4 64 -1", "3: 3 5 32"]


@pytest.mark.parametrize("mode", [[], ["--in-process"]])
def test_an_unknown_operation_loses_only_its_kernel(tmp_path, mode):
    plugin = ["--plugin", build_plugin(tmp_path, plugin_source(["gemn", "cast"])), *mode]
    message = "kernel 'k0' is left out: there is no operation 'gemn'"
    output = run(*plugin, "--case", CAST)
    assert output.count(message) == 1
    assert " 1 passed" in output
    assert message in run(*plugin, "--kernel", "k0", "--case", CAST, status=2)
    assert "NOT CHECKED" in run(*plugin, "--case", "gemm:a=bf16,data=normal,shape=4x4x32", status=2)

    # A run that does not name its operations is meant for every kernel.
    golden = tmp_path / "golden.h5"
    mxcheck("golden", "--case", CAST, "--out", golden)
    output = run(*plugin, "--golden", golden, status=2)
    assert message in output
    assert "NOT CHECKED on the CPU: 1 passed" in output
    assert "PASS" in run(*plugin, "--golden", golden, "--kernel", "k1")


def test_a_plugin_with_no_known_operation_is_refused(tmp_path):
    plugin = build_plugin(tmp_path, plugin_source(["casts"]))
    assert "there is no operation 'casts'" in run("--plugin", plugin, "--level", "L0", status=2)
    assert "there is no operation 'casts'" in mxcheck("list", "--plugin", plugin, status=2)
