"""What fp32 kernels can give never leaves an enclosure, and enclosures are still narrow."""

import functools
import math

import mxcheck
import numpy as np
import pytest
from numpy_quantizers import to_bf16
from support import NIGHTLY

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

F = np.float32
erf = np.vectorize(math.erf, otypes=[float])


class Machine:
    """fp32, with a seeded choice wherever a kernel has one. Errors are CUDA's documented ones."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def chooses(self):
        return self.random.random() < 0.5

    def off_by(self, exact, ulps):
        """The correctly rounded value, and then as many ULPs up or down as are allowed."""
        nearest = np.asarray(exact).astype(F)
        steps = self.random.choice([-1, 1], nearest.shape) * np.floor(ulps)
        moved = (nearest.view(np.int32) + np.nan_to_num(steps).astype(np.int32)).view(F)
        return np.where((np.abs(nearest) > 2e-38) & (np.abs(nearest) < 3e38), moved, nearest)

    def flushed(self, x):
        return np.where(np.abs(x) < np.finfo(F).tiny, F(0), x) if self.chooses() else x

    def function(self, f, x, ulps):
        return self.flushed(self.off_by(f(x.astype(float)), ulps))

    def exp(self, x):
        return self.function(np.exp, x, 2 + 1.173 * np.minimum(np.abs(x), 200))

    def divide(self, a, b):
        """Every form is exact for a power of two."""
        is_inexact = np.abs(np.frexp(b)[0]) != 0.5
        if self.chooses():
            return self.off_by(np.divide(a, b, dtype=float), 2 * is_inexact)
        return a * self.function(np.reciprocal, np.asarray(b, F), 1 * is_inexact)

    def combine(self, operation, terms):
        """In any order and any grouping."""
        terms = list(terms)
        is_chain = self.chooses()
        self.random.shuffle(order := list(range(len(terms))))
        terms = [terms[i] for i in order]
        while len(terms) > 1:
            joined = self.flushed(operation(terms.pop(), terms.pop()))
            terms.insert(len(terms) if is_chain else self.random.integers(len(terms) + 1), joined)
        return terms[0]

    def multiply_add(self, a, b, c):
        return (a.astype(float) * b + c).astype(F) if self.chooses() else a * b + c

    def sum(self, x):
        return self.combine(np.add, x.T)[:, None]

    def mean(self, x):
        """A running mean makes NaN of Inf, which is a fault."""
        if self.chooses() or np.isinf(x).any():
            return self.divide(self.sum(x), F(x.shape[1]))
        mean = np.zeros(len(x), F)
        for count, column in enumerate(x.T, 1):
            mean += self.divide(column - mean, F(count))
        return mean[:, None]

    def rsqrt(self, x):
        if self.chooses():
            return self.function(lambda v: 1 / np.sqrt(v), x, 2)
        return self.divide(F(1), self.function(np.sqrt, x, 1))

    def sigmoid(self, x):
        return self.divide(F(1), 1 + self.exp(-x))

    def tanh(self, x):
        return self.function(np.tanh, x, 2) if self.chooses() else 2 * self.sigmoid(2 * x) - 1

    def softmax(self, x):
        """Online."""
        most, total = np.full(len(x), -np.inf, F), np.zeros(len(x), F)
        for column in self.random.permutation(x.T):
            higher = np.maximum(most, column)
            rescale = np.where(higher == most, F(1), self.exp(most - higher))
            term = np.where(column == -np.inf, F(0), self.exp(column - higher))
            most, total = higher, total * rescale + term
        return self.divide(self.exp(x - most[:, None]), total[:, None])

    def layer_norm(self, x):
        """By Welford's method."""
        mean, squares = np.zeros((2, len(x)), F)
        for count, column in enumerate(x.T, 1):
            delta = column - mean
            mean += self.divide(delta, F(count))
            squares += delta * (column - mean)
        variance = self.divide(squares, F(x.shape[1]))
        return (x - mean[:, None]) * self.rsqrt(variance + F(1e-5))[:, None]

    def product(self, a, b):
        return self.combine(np.add, (a[:, k, None] * b[k] for k in range(len(b))))


# Each form's text, and how a Machine makes it of its operands. The last is the square matrix.
FORMS = {
    "{} + {} - {}": lambda m, a, b, c, _: m.combine(np.add, [a, b, -c]),
    "{} * {} * {}": lambda m, a, b, c, _: m.combine(np.multiply, [a, b, c]),
    "{} * {} + {}": lambda m, a, b, c, _: m.multiply_add(a, b, c),
    "{} / {}": lambda m, a, b, _: m.divide(a, b),
    "0.3 * {} / 7": lambda m, a, _: m.divide(F(0.3) * a, F(7)),
    "exp({})": lambda m, a, _: m.exp(a),
    "exp2({})": lambda m, a, _: np.where(a % 1, m.function(np.exp2, a, 2), np.exp2(a)),
    "log(abs({}))": lambda m, a, _: m.function(np.log, np.abs(a), 3),
    "sqrt(abs({}))": lambda m, a, _: m.function(np.sqrt, np.abs(a), 1),
    "rsqrt(abs({}))": lambda m, a, _: m.rsqrt(np.abs(a)),
    "tanh({})": lambda m, a, _: m.tanh(a),
    "erf({})": lambda m, a, _: m.function(erf, a, 2),
    "sin({})": lambda m, a, _: m.function(np.sin, a, 2),
    "cos({})": lambda m, a, _: m.function(np.cos, a, 2),
    "sigmoid({})": lambda m, a, _: m.sigmoid(a),
    "silu({})": lambda m, a, _: m.divide(a, 1 + m.exp(-a)),
    "clamp({}, -2, 3)": lambda m, a, _: np.clip(a, -2, 3),
    "max({}, {})": lambda m, a, b, _: np.maximum(a, b),
    "where({} < 0.25, {}, {})": lambda m, a, b, c, _: np.where(a < 0.25, b, c),
    "rint({})": lambda m, a, _: np.rint(a),
    "round({}, bf16)": lambda m, a, _: np.where(np.isnan(a), a, to_bf16(a)),
    "maybe({}, f16)": lambda m, a, _: a.astype(np.float16).astype(F) if m.chooses() else a,
    "{} * sum({}, 1)": lambda m, a, b, _: a * m.sum(b),
    "{} - mean({}, 1)": lambda m, a, b, _: a - m.mean(b),
    "{} + amax({}, 0)": lambda m, a, b, _: a + b.max(0),
    "softmax({}, 1)": lambda m, a, _: m.softmax(a),
    "rms_norm({}, 1e-6)": lambda m, a, _: a * m.rsqrt(m.sum(a * a) / F(a.shape[1]) + F(1e-6)),
    "layer_norm({}, 1e-5)": lambda m, a, _: m.layer_norm(a),
    "{} @ w": lambda m, a, w: m.product(a, w),
}


def random_graph(seed):
    """Its steps, each as a form and the places of its operands among x, y and the earlier ones."""
    random = np.random.default_rng(seed)
    steps = []
    for place in range(2, random.integers(3, 8)):
        form = list(FORMS)[random.integers(len(FORMS))]
        operands = [place - 1, *random.integers(place, size=form.count("{}") - 1)]
        steps.append((form, random.permutation(operands)))
    return steps


def define(steps):
    names = ["x", "y", *(f"t{i}" for i in range(len(steps)))]
    lines = [
        f'  t{i}: "{form.format(*(names[each] for each in operands))}"'
        for i, (form, operands) in enumerate(steps)
    ]
    text = "\n".join(
        [
            "name: graph\ninputs:",
            "  x: {type: f32, shape: [M, N]}\n  y: {type: f32, shape: [M, N]}",
            "  w: {type: f32, shape: [N, N]}\nsteps:",
            *lines,
            f"outputs:\n  z: {{type: f32, value: {names[-1]}}}",
        ]
    )
    mxcheck.define(text=text)
    return text


def evaluate(steps, seed, gain, x, y, w):
    machine, values = Machine(seed), [x.copy(), y.copy()]
    for form, operands in steps:
        values.append(FORMS[form](machine, *(values[each] for each in operands), w).astype(F))
    return values[-1] * F(gain)


def test_random_graphs_stay_within_their_enclosures():
    seeds = range(3000 if NIGHTLY else 80)
    passed = caught = 0
    for seed in seeds:
        steps = random_graph(seed)
        text = define(steps)
        case = f"graph:shape=24x{[2, 7, 19][seed % 3]},strides=dense,domain=full"
        result = mxcheck.check(functools.partial(evaluate, steps, seed, 1), case, seed=seed)
        assert result.outcome != "FAIL", f"{text}\n{result}"
        passed += result.passed
        if seed % 4 == 0:
            wrong = functools.partial(evaluate, steps, seed, 1.001)
            caught += mxcheck.check(wrong, f"{case},data=normal").outcome == "FAIL"
    assert passed > 0.9 * len(seeds)
    assert caught > 0.9 * len(seeds) / 4


@pytest.mark.parametrize("case", ["activation:shape=256x1024", "rms_norm:shape=1024x256"])
def test_nearly_all_bf16_outputs_have_one_answer(case):
    tensors = mxcheck.reference(f"{case},data=normal")
    assert np.mean(tensors["lower"]["y"] == tensors["upper"]["y"]) >= 0.99
