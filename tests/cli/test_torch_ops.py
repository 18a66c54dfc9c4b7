"""The custom ops: their values, and what PyTorch asks of an op. They use a GPU if there is one."""

import itertools
import os

import mxcheck
import pytest
from support import NIGHTLY
from support import mxcheck as command

torch = pytest.importorskip("torch")
GPU = torch.cuda.is_available()
os.environ["TRITON_INTERPRET"] = "0" if GPU else "1"
mx = pytest.importorskip("mxcheck.torch")


DEVICE = "cuda" if GPU else "cpu"
needs_gpu = pytest.mark.skipif(not GPU, reason="no GPU")
CASTS = [
    "cast:axis=both,rule=rceil",
    "cast:in=f32,fmt=e2m1,axis=both,scales=blocked",
    "nvfp4_cast",
]
PRODUCTS = ["gemm:scale=mx,out=bf16", "gemm:scale=nvfp4,scales=blocked"]
LAYERS = ["linear", "linear:recipe=nvfp4"]


def level_for(is_sample):
    """A pull request has L1 for one case of each kind, and the night has it for all."""
    return "L1" if GPU or NIGHTLY or is_sample else "L0"


def conforms(tmp_path, case, level="L1", **options):
    sizes = "M<=160, N<=256" + ", K<=256" * case.startswith(("gemm", "proj_rope", "linear"))
    result = mxcheck.check(
        mx.as_kernel(**options),
        case,
        level,
        sizes=sizes if level == "L1" and not (GPU or NIGHTLY) else None,
        framework="torch",
        device=DEVICE,
        report=tmp_path,
    )
    assert result.passed, result.summary[:3000]
    assert not result.declined


def normal(*shape):
    return torch.randn(*shape, device=DEVICE).bfloat16()


def same_bits(first, second):
    return all(
        a.shape == b.shape
        and torch.equal(a.flatten().view(torch.uint8), b.flatten().view(torch.uint8))
        for a, b in zip(first, second, strict=True)
    )


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("case", [*CASTS, "swizzle", *PRODUCTS, "proj_rope", *LAYERS])
def test_the_ops_conform(tmp_path, case, compiled):
    is_slow = not GPU and (compiled or case.startswith(("gemm", "proj_rope")))
    level = "L0" if is_slow else level_for(case in (CASTS[1], CASTS[2], "swizzle", LAYERS[0]))
    conforms(tmp_path, case, level, compiled=compiled)


@pytest.mark.parametrize(
    "case",
    [
        *CASTS,
        "cast:in=f32,rule=rceil,scales=8x4",
        "cast:in=f32,fmt=e2m3,rule=rceil,scales=cdna4",
        "cast:in=f16,fmt=e5m2,rule=even",
        "cast:fmt=e3m2,rule=ceil",
        "nvfp4_cast:in=f32,amax=low",
        "gemm:a=e3m2,b=e2m1,scale=mx,scales=blocked",
        "linear:recipe=mxfp4_emulated,in=f32",
    ],
)
def test_the_plain_pytorch_path_conforms(tmp_path, case):
    conforms(
        tmp_path, case, level_for(case in CASTS[1:] or case.startswith("gemm")), kernel="torch"
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", CASTS)
def test_the_triton_casts_conform(tmp_path, case):
    conforms(tmp_path, case, "L1" if GPU else "L0", kernel="triton")


def calls():
    x, w, table = normal(70, 96), normal(192, 96), normal(70, 64)
    (a, _, a_scale, _), (b, _, b_scale, _) = mx.cast(x), mx.cast(w)
    return [
        ("cast", (x, 3, "e4m3", "rceil", "auto")),
        ("cast", (x, 2, "e2m1", "floor", "torch")),
        ("amax", (x, "auto")),
        ("nvfp4_cast", (x, mx.amax(x), "auto")),
        ("nvfp4_alpha", (mx.amax(x), mx.amax(w))),
        ("swizzle", (a_scale, "blocked", "auto")),
        ("gemm", (a, b, a_scale, b_scale, None, 96, "e4m3", "e4m3", "mx", torch.bfloat16, "auto")),
        ("repack", (b, b_scale, "e4m3", "mx")),
        ("proj_rope", (x, w, table, table.flip(0), None, None, False)),
    ]


def test_opcheck():
    for name, arguments in calls():
        op = getattr(torch.ops.mxcheck, name).default
        # The schema test compares inputs by allclose, which has no float8.
        as_bytes = [
            a.view(torch.uint8) if torch.is_tensor(a) and a.itemsize == 1 else a for a in arguments
        ]
        torch.library.opcheck(op, tuple(as_bytes))
        torch.library.opcheck(op, arguments, test_utils="test_faketensor")


@needs_gpu
def test_a_graph_replays_the_ops_on_new_data():
    for name, arguments in calls():
        op = getattr(torch.ops.mxcheck, name)
        before = op(*arguments)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            replayed = op(*arguments)
        first = arguments[0]
        first.copy_(first * 2) if first.dim() == 0 else first.view(torch.uint8).copy_(
            first.view(torch.uint8).flip(0)
        )
        graph.replay()
        before, replayed, now = (
            r if isinstance(r, tuple) else [r] for r in (before, replayed, op(*arguments))
        )
        assert same_bits(replayed, now), name
        assert name == "amax" or not same_bits(before, now), name


@needs_gpu
@pytest.mark.parametrize(
    "case",
    [
        "cast:axis=both,shape=512x1024",
        "gemm:scale=mx,shape=128x128x128",
        "proj_rope:shape=128x192x128",
    ],
)
def test_the_ops_use_the_current_stream(tmp_path, case):
    conforms(tmp_path, f"{case},data=normal,strides=dense,launch=delayed")


def test_the_column_cast_has_torchaos_shapes_and_strides():
    data, data_col, scale, scale_col = mx.cast(normal(64, 96), rowwise=False, colwise=True)
    assert (data.shape, scale.shape) == ((0,), (0,))
    assert (data_col.shape, data_col.stride(), data_col.dtype) == (
        (64, 96),
        (1, 64),
        torch.float8_e4m3fn,
    )
    assert (scale_col.shape, scale_col.stride(), scale_col.dtype) == (
        (96, 2),
        (1, 96),
        torch.float8_e8m0fnu,
    )


@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize("fmt", ["e4m3", "e2m1", "nvfp4"])
def test_repacked_weights_give_the_same_product(fmt, rows):
    # With small integers every order of the sum is exact.
    x, w = (torch.randint(-4, 5, (n, 288), device=DEVICE).bfloat16() for n in (rows, 150))
    b, b_scale = mx.nvfp4_cast(w) if fmt == "nvfp4" else mx.cast(w, fmt)[::2]
    options = {"b_fmt": fmt.replace("nvfp4", "e2m1")}
    expected = mx.gemm(x, b, None, b_scale, out_dtype=torch.float32, **options)

    def product(scale):
        data, scale = mx.repack(b, scale, **options)
        return mx.gemm(x, data, None, scale, n=150, out_dtype=torch.float32, **options)

    assert expected.any()
    assert torch.equal(product(mx.swizzle(b_scale)), expected)
    torch.compiler.reset()
    compiled = torch.compile(product, fullgraph=True, backend="aot_eager")
    assert torch.equal(compiled(b_scale), expected)


def test_wrong_arguments_are_named():
    x = normal(8, 64)
    data, _, scale, _ = mx.cast(x)
    for message, call in {
        "ScaleRule": lambda: mx.cast(x, rule="rceil"),
        "choose from e4m3": lambda: mx.cast(x, "e9m9"),
        "2 dimensions": lambda: mx.cast(x[0]),
        "x is torch.float64": lambda: mx.cast(x.double()),
        "choose from auto": lambda: mx.cast(x, kernel="ptx"),
        "one element": lambda: mx.nvfp4_cast(x, x.float()),
        "b_scale": lambda: mx.gemm(data, data, scale, scale[:4]),
        "a_fmt must say": lambda: mx.gemm(data.view(torch.uint8), data, scale, scale),
        "its rows as `n`": lambda: mx.gemm(x, *mx.repack(data, scale)[:1], None, scale),
        "cannot be repacked": lambda: mx.repack(data, scale[:4]),
        "192": lambda: mx.proj_rope(x, x, x, x),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_a_call_that_the_device_cannot_run_names_what_it_needs():
    with pytest.raises(mx.DeviceError, match="needs an NVIDIA GPU"):
        mx.cast(torch.ones(1, 32), kernel="cuda")
    if GPU and torch.cuda.get_device_capability() < (10, 0):
        data, _, scale, _ = mx.cast(normal(128, 128))
        with pytest.raises(mx.DeviceError, match=r"compute capability 10\.0"):
            mx.gemm(data, data, scale, scale, kernel="cublaslt")


@needs_gpu
def test_a_product_that_cublaslt_refuses_takes_the_other_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr("mxcheck.torch._recipes.platform_of", lambda device: "blackwell")
    monkeypatch.setattr("mxcheck.torch._ops.gemm.plans", {})
    conforms(tmp_path, "gemm:scale=mx", "L0")


def test_rocm_is_never_given_ptx(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    for recipe in mx.RECIPES:
        choice = mx.resolve(recipe, "cuda")
        assert (choice.platform, choice.cast, choice.gemm) == ("rocm", "torch", "torch")


def test_the_command_lists_the_same_recipes():
    listed = " ".join(command("list", "recipes").split())
    assert len(mx.RECIPES) == 6
    for name, recipe in mx.RECIPES.items():
        assert (
            f"{name}: {recipe.format}, {recipe.rule.value if recipe.rule else 'two levels'}"
            in listed
        )
        assert all(f"{c.cast} {c.gemm} {c.why}" in listed for c in recipe.choices.values())


@pytest.mark.parametrize("fmt", ["e4m3", "e2m1"])
@pytest.mark.parametrize("shape", [(2, 3, 64, 96), (3, 37, 45), (0, 32, 32)])
def test_a_batch_gives_each_matrix_its_own_results(fmt, shape):
    x = torch.randn(shape, generator=torch.Generator().manual_seed(0)).bfloat16()
    b, _, b_scale, _ = mx.cast(torch.ones(5, shape[-1]), "e4m3")

    def results(x):
        data, data_col, scale, scale_col = mx.cast(x, fmt, colwise=True)
        d = mx.gemm(data, b, scale, b_scale, a_fmt=fmt, k=shape[-1])
        return data, data_col, scale, scale_col, *mx.nvfp4_cast(x), d

    batched = results(x)
    assert all(each.shape[:-2] == shape[:-2] for each in batched)
    for index in itertools.product(*map(range, shape[:-2])):
        for whole, alone in zip(batched, results(x[index]), strict=True):
            bits = torch.int16 if alone.itemsize == 2 else torch.uint8
            assert torch.equal(whole[index].view(bits), alone.view(bits))
    assert mx.amax(x) == (x.abs().max() if x.numel() else 0)
