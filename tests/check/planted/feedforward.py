"""MLPs, penalised losses and residual nets, each with a hand-written backward pass."""

import itertools

import numpy as np

from tinygrad_edu.ops.linalg import linear

from .pieces import ACTIVATIONS, BATCH, Loss, Unit, any_unit, bias_gradient, draw, flipped, outer
from .slips import Program

LOSSES = ["half", "softmax", "squared", "logistic"]


def mlp(rng, depth, family, layout, batch, loss_name):
    """`layout` is "rows" (a @ W), "columns" (W @ a), "torch" (a @ W.T) or "nn" (as nn.MLP)."""
    square = rng.random() < 0.6
    sizes = [3] * (depth + 1) if square else [int(n) for n in rng.integers(2, 5, depth + 1)]
    families = rng.choice(list(ACTIVATIONS), depth) if family == "mixed" else [family] * depth
    chosen = {f: Unit(f) if layout == "nn" else any_unit(rng, f) for f in map(str, families)}
    units = [chosen[f] for f in families]
    if loss_name in ("softmax", "logistic") or (depth > 1 and rng.random() < 0.4):
        units[-1] = None
    lead = (BATCH,) if batch else ()
    x = rng.normal(size=(*lead, sizes[0]))
    loss = Loss(rng, loss_name, (*lead, sizes[-1]), batch and rng.random() < 0.6, layout == "nn")
    upright = layout == "columns" and batch  # Samples in columns, and a bias of shape (n, 1).
    inputs = ()
    for m, n in itertools.pairwise(sizes):
        inputs += draw(rng, (m, n) if layout == "rows" else (n, m), (n, 1) if upright else n)
    affine = {
        "rows": lambda a, W, b: a @ W + b,
        "columns": lambda a, W, b: W @ a + b,
        "torch": lambda a, W, b: np.dot(a, W.T) + b,
        "nn": linear,
    }[layout]

    def f(*params):
        a = x.T if upright else x
        for W, b, unit in zip(params[::2], params[1::2], units, strict=True):
            z = affine(a, W, b)
            a = unit.spelled(z) if unit else z
        return loss(a.T if upright else a)

    def backward(slip, *params):
        # Whatever the layout, work in rows and turn the results round at the end.
        Ws = [W if layout == "rows" else W.T for W in params[::2]]
        a, z = [x], []
        for W, b, unit in zip(Ws, params[1::2], units, strict=True):
            z.append(a[-1] @ W + b.ravel())
            a.append(unit.plain(z[-1]) if unit else z[-1])
        delta, grads = loss.back(slip, a[-1]), []
        for k in reversed(range(depth)):
            if units[k]:
                delta = units[k].back(slip, delta, z[k], k + 1)
            dW, db = outer(a[k], delta), bias_gradient(slip, delta, "b", k + 1)
            grads[:0] = dW if layout == "rows" else dW.T, np.atleast_2d(db).T if upright else db
            if k:
                delta = delta @ flipped(slip, Ws[k], "W", k + 1)
        return grads

    words = "-".join(map(str, sizes)), ",".join(u.name if u else "linear" for u in units), layout
    name = f"mlp {' '.join(words)} {'batch' if batch else 'single'} {loss}"
    return Program(name, f, inputs, backward)


def penalised(net, form, every):
    """`net` with a penalty on every weight matrix, or on the first."""
    weights = range(0, len(net.inputs) if every else 1, 2)
    strength = 0.05
    penalty = {
        "W**2": lambda W: strength * (W**2).sum(),
        "half W**2": lambda W: 0.5 * strength * np.sum(W**2),
        "W*W": lambda W: strength * np.sum(W * W),
        "L1": lambda W: strength * np.abs(W).sum(),
    }[form]

    def f(*params):
        return net.f(*params) + sum(penalty(params[i]) for i in weights)

    def backward(slip, *params):
        grads = net.backward(slip, *params)
        for i in weights:
            W, layer = params[i], i // 2 + 1
            if slip("no penalty", "W", layer):
                continue
            if form == "L1":
                slope = 1 if slip("no sign", "W", layer) else np.sign(W)
            elif form == "half W**2":
                slope = W
            else:
                halved = "one factor of W*W" if form == "W*W" else "no 2 in the penalty"
                slope = W if slip(halved, "W", layer) else 2 * W
            grads[i] = grads[i] + strength * slope
        return grads

    name = f"penalised {form} on {'all' if every else 'W1'} of {net.name}"
    return Program(name, f, net.inputs, backward)


def residual(rng, blocks, unit, two_layers, loss_name):
    """Blocks h + σ(h W + b), or h + σ(h W + b) V, after a linear first layer."""
    x = rng.normal(size=(BATCH, 2))
    loss = Loss(rng, loss_name, (BATCH, 3), mean=True)
    block = [(3, 3), 3, (3, 3)] if two_layers else [(3, 3), 3]
    size = len(block)

    def run(activation, first, *params):
        h, tape = x @ first, []
        for k in range(blocks):
            W, b, *V = params[k * size : (k + 1) * size]
            z = h @ W + b
            a = activation(z)
            tape.append((h, z, a, W, V))
            h = h + (a @ V[0] if V else a)
        return h, tape

    def backward(slip, *params):
        out, tape = run(unit.plain, *params)
        dh, grads = loss.back(slip, out), []
        for k, (h, z, a, W, V) in reversed(list(enumerate(tape, 1))):
            dz = unit.back(slip, dh @ flipped(slip, V[0], "V", k) if V else dh, z, k)
            grads[:0] = [h.T @ dz, bias_gradient(slip, dz, "b", k), a.T @ dh][:size]
            branch = dz @ flipped(slip, W, "W", k)
            if slip("no skip", "block", k):
                dh = branch
            elif not slip("no branch", "block", k):
                dh = dh + branch
        return [x.T @ dh, *grads]

    name = f"residual {blocks}x{size - 1} {unit.name} {loss}"
    inputs = tuple(0.7 * p for p in draw(rng, (2, 3), *block * blocks))
    return Program(name, lambda *p: loss(run(unit.spelled, *p)[0]), inputs, backward)


def programs(rng):
    layouts = ["rows", "columns", "torch", "nn"]
    families = [*ACTIVATIONS, "mixed"]
    for depth, family in itertools.product(range(1, 6), families):
        layout, loss = str(rng.choice(layouts)), str(rng.choice(LOSSES))
        yield mlp(rng, depth, family, layout, rng.random() < 0.7, loss)
    for layout, batch in itertools.product(layouts, [False, True]):  # The textbook net.
        yield mlp(rng, int(rng.integers(2, 4)), "sigmoid", layout, batch, "half")
    forms = itertools.product(["W**2", "half W**2", "W*W", "L1"], [True, False])
    for i, (form, every) in enumerate(forms):
        net = mlp(rng, 1 + (i + 1) % 3, families[i % 6], layouts[i % 3], True, LOSSES[i // 2])
        yield penalised(net, form, every)
    for i in range(10):
        unit = any_unit(rng, families[i % 5])
        yield residual(rng, 1 + i % 4, unit, i % 3 == 0, LOSSES[i % 3])
