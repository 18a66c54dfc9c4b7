"""Trains a small Llama-style model in bf16 and under each recipe, and plots the losses.

One step's activations, weights and gradients are saved for `mxcheck run --input`.
"""

import argparse
import json
import math
import statistics
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import h5py
import mxcheck.torch as mx
import torch
import torch.nn.functional as functional
from torch import Tensor, nn

WIDTH, HEADS, HIDDEN, LAYERS, CONTEXT = 256, 4, 768, 4, 128
BASELINE = "bf16"


def rotated(x: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    frequencies = 10000 ** (-torch.arange(half, device=x.device) / half)
    angles = torch.arange(x.shape[-2], device=x.device)[:, None] * frequencies
    (p, q), cos, sin = x.chunk(2, dim=-1), angles.cos(), angles.sin()
    return torch.cat((p * cos - q * sin, q * cos + p * sin), dim=-1).to(x.dtype)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.RMSNorm(WIDTH), nn.RMSNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.gate_up = nn.Linear(WIDTH, 2 * HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        q, k = rotated(qkv[:2])
        attended = functional.scaled_dot_product_attention(q, k, qkv[2], is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        gate, up = self.gate_up(self.mlp_norm(x)).chunk(2, dim=-1)
        return x + self.down(functional.silu(gate) * up)


def new_model(recipe: str) -> nn.Module:
    """It predicts bytes. The embedding and the head are not quantized."""
    blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
    if recipe != BASELINE:
        mx.convert(blocks, recipe)
    return nn.Sequential(
        nn.Embedding(256, WIDTH), blocks, nn.RMSNorm(WIDTH), nn.Linear(WIDTH, 256, bias=False)
    )


def loss_on(model: nn.Module, passages: Tensor) -> Tensor:
    with torch.autocast(passages.device.type, torch.bfloat16):
        logits = model(passages[:, :-1])
    return functional.cross_entropy(logits.float().flatten(0, 1), passages[:, 1:].flatten())


def save_step(model: nn.Module, passages: Tensor, path: Path) -> None:
    """Each quantized layer's x, w and grad, in bf16 as it casts them."""
    tensors: dict[str, Tensor] = {}
    names = {
        layer: name for name, layer in model[1].named_modules() if isinstance(layer, nn.Linear)
    }

    def record(layer: nn.Module, inputs: tuple[Tensor], y: Tensor) -> None:
        name = f"block{names[layer]}"
        tensors.update({f"{name}.x": inputs[0], f"{name}.w": layer.weight})
        y.register_hook(lambda grad: tensors.update({f"{name}.grad": grad}))

    hooks = [layer.register_forward_hook(record) for layer in names]
    loss_on(model, passages).backward()
    for hook in hooks:
        hook.remove()
    with h5py.File(path, "w") as file:
        for name, tensor in tensors.items():
            file[name] = tensor.detach().flatten(0, -2).bfloat16().view(torch.uint16).cpu().numpy()
            file[name].attrs["format"] = "bf16"


def train(recipe: str, seed: int, options: argparse.Namespace) -> dict[str, Any]:
    text = options.text.read_bytes() if options.text else "\n".join(topics.values()).encode()
    if len(text) < 20 * (CONTEXT + 1):
        raise SystemExit(f"the text has {len(text)} bytes, and needs {20 * (CONTEXT + 1)}")
    data = torch.frombuffer(bytearray(text), dtype=torch.uint8).to(options.device)
    split = len(data) * 9 // 10
    seen, held_out = (
        data[:split].unfold(0, CONTEXT + 1, 1),
        data[split:].unfold(0, CONTEXT + 1, CONTEXT),
    )

    torch.manual_seed(seed)
    model = new_model(recipe).to(options.device)
    batches = torch.randint(len(seen), (options.steps, options.batch)).to(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3, (0.9, 0.95), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / 30, (1 + math.cos(math.pi * step / options.steps)) / 2),
    )
    losses = []
    for batch in batches:
        loss = loss_on(model, seen[batch].long())
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(loss.detach())
    if seed == options.seeds[0]:
        save_step(model, seen[batches[-1]].long(), options.out / f"{recipe}.h5")
    with torch.no_grad():
        final = loss_on(model, held_out[: 16 * options.batch].long()).item()
    return {
        "recipe": recipe,
        "seed": seed,
        "losses": torch.stack(losses).tolist(),
        "held_out": final,
    }


def summarize(runs: list[dict[str, Any]], plot: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots(
        subplot_kw={"xlabel": "step", "ylabel": "training loss, nats a byte", "yscale": "log"}
    )
    baseline = {run["seed"]: run["held_out"] for run in runs if run["recipe"] == BASELINE}

    print("| Recipe | Seeds | Held-out loss | Range | Beside bf16 |\n|---|---|---|---|---|")
    for recipe in dict.fromkeys(run["recipe"] for run in runs):
        own = [run for run in runs if run["recipe"] == recipe]
        finals = [run["held_out"] for run in own]
        mean = statistics.mean(finals)
        changes = [run["held_out"] / baseline[run["seed"]] - 1 for run in own if baseline]
        change = f"{statistics.mean(changes):+.2%}" if changes else ""
        spread = f"{min(finals):.4f} to {max(finals):.4f}"
        print(f"| {recipe} | {len(own)} | {mean:.4f} | {spread} | {change} |")
        curve = torch.tensor([run["losses"] for run in own]).mean(dim=0)
        window = len(curve) // 30 + 1
        axes.plot(
            range(window, len(curve) + 1), curve.unfold(0, window, 1).mean(dim=1), label=recipe
        )
    axes.legend()
    figure.savefig(plot)


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    recipes = [BASELINE, *mx.RECIPES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="default: Python's language reference")
    parser.add_argument("--recipes", nargs="+", choices=recipes, default=recipes)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--out", type=Path, default=Path("training"))
    return parser.parse_args(arguments)


def main() -> None:
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    runs = []
    for recipe in options.recipes:
        for seed in options.seeds:
            runs.append(train(recipe, seed, options))
            (options.out / "losses.json").write_text(json.dumps(runs))
    summarize(runs, options.out / "losses.png")


if __name__ == "__main__":
    main()
