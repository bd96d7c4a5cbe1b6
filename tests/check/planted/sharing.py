"""Programs that use one weight many times: recurrent nets, tied layers and embeddings."""

import numpy as np

from .pieces import BATCH, Loss, Unit, add, any_unit, bias_gradient, draw, flipped, outer
from .slips import Program


def recurrent(rng, steps, name, layers, every_step, batch, loss_name):
    """h = σ(x U + h W + b) in each layer, read out through V."""
    unit, lead = Unit(name), (BATCH,) if batch else ()
    xs = rng.normal(size=(steps, *lead, 2))
    start = rng.normal(0, 0.5, (*lead, 3)) * rng.integers(2)
    read = range(steps) if every_step else [steps - 1]
    losses = {t: Loss(rng, loss_name, (*lead, 2), mean=batch) for t in read}
    inputs = ()
    for k in range(layers):
        U, b = draw(rng, (3 if k else 2, 3), 3)
        # A rotation lets the gradient last for many steps without blowing up.
        inputs += U, 0.9 * np.linalg.qr(rng.normal(size=(3, 3)))[0], b
    inputs += draw(rng, (3, 2))

    def run(activation, params):
        hs, tape, outs = [start] * layers, {}, {}
        for t, below in enumerate(xs):
            for k in range(layers):
                U, W, b = params[3 * k : 3 * k + 3]
                z = below @ U + hs[k] @ W + b
                tape[t, k] = below, hs[k], z
                below = hs[k] = activation(z)
            if t in losses:
                outs[t] = below, below @ params[-1]
        return outs, tape

    def f(*params):
        return sum(losses[t](out) for t, (_, out) in run(unit.spelled, params)[0].items())

    def backward(slip, *params):
        outs, tape = run(unit.plain, params)
        grads, carried = [0] * len(params), [0] * layers
        for t in reversed(range(steps)):
            above = np.zeros_like(start)
            if t in losses:
                top, out = outs[t]
                dout = losses[t].back(slip, out)
                grads[-1] = add(slip, grads[-1], outer(top, dout), "V")
                above = dout @ params[-1].T
            for k in reversed(range(layers)):
                U, W, _ = params[3 * k : 3 * k + 3]
                below, before, z = tape[t, k]
                dh = above if slip("no carry", f"h{k + 1}") else above + carried[k]
                dz = unit.back(slip, dh, z, t, f"h{k + 1}")
                terms = outer(below, dz), outer(before, dz), bias_gradient(slip, dz, f"b{k + 1}")
                for i, (letter, term) in enumerate(zip("UWb", terms, strict=True), 3 * k):
                    grads[i] = add(slip, grads[i], term, f"{letter}{k + 1}")
                carried[k] = dz @ flipped(slip, W, f"W{k + 1}")
                above = dz @ flipped(slip, U, f"U{k + 1}")
        return grads

    words = f"{'every' if every_step else 'last'} {'batch' if batch else 'single'} {loss_name}"
    return Program(f"recurrent {steps} steps x{layers} {name} {words}", f, inputs, backward)


def gated(rng, steps, gate, unit):
    """h = (1 - g) h + g c, with a gate g and a candidate c, on columns."""
    xs, start = rng.normal(size=(steps, 2)), rng.normal(0, 0.5, 3)
    loss = Loss(rng, "half", (3,))

    def run(squash, activation, Ug, Wg, Uc, Wc):
        h, tape = start, []
        for x in xs:
            zg, zc = Ug @ x + Wg @ h, Uc @ x + Wc @ h
            g, c = squash(zg), activation(zc)
            tape.append((x, h, zg, zc, g, c))
            h = (1 - g) * h + g * c
        return h, tape

    def backward(slip, Ug, Wg, Uc, Wc):
        out, tape = run(gate.plain, unit.plain, Ug, Wg, Uc, Wc)
        dh, grads = loss.back(slip, out), dict.fromkeys(["Ug", "Wg", "Uc", "Wc"], 0)
        for t, (x, h, zg, zc, g, c) in reversed(list(enumerate(tape))):
            dg = dh * c if slip("use forgotten", "1 - g") else dh * (c - h)
            dzg, dzc = gate.back(slip, dg, zg, t), unit.back(slip, dh * g, zc, t)
            terms = np.outer(dzg, x), np.outer(dzg, h), np.outer(dzc, x), np.outer(dzc, h)
            for name, term in zip(grads, terms, strict=True):
                grads[name] = add(slip, grads[name], term, name)
            dh = np.zeros(3) if slip("no skip", "h") else dh * (1 - g)
            for name, W, dz in ("Wg", Wg, dzg), ("Wc", Wc, dzc):
                if not slip("no carry", name):
                    dh = dh + flipped(slip, W, name) @ dz
        return list(grads.values())

    def f(*params):
        return loss(run(gate.spelled, unit.spelled, *params)[0])

    name = f"recurrent gated {steps} steps {gate.name} {unit.name}"
    return Program(name, f, draw(rng, (3, 2), (3, 3), (3, 2), (3, 3)), backward)


def tied(rng, unit, hidden):
    """An autoencoder that decodes with the encoder's transpose."""
    loss = Loss(rng, "squared", (BATCH, 4), mean=True)
    x = loss.y

    def f(W, b, c):
        return loss(unit.spelled(x @ W + b) @ W.T + c)

    def backward(slip, W, b, c):
        z = x @ W + b
        h = unit.plain(z)
        dout = loss.back(slip, h @ W.T + c)
        dz = unit.back(slip, dout @ flipped(slip, W.T, "decoder"), z)
        decoder = 0 if slip("use forgotten", "decoder") else dout.T @ h
        dW = add(slip, decoder, x.T @ dz, "W") if not slip("no branch", "encoder") else decoder
        return [dW, bias_gradient(slip, dz, "b"), bias_gradient(slip, dout, "c")]

    inputs = draw(rng, (4, hidden), hidden, 4)
    return Program(f"sharing tied 4-{hidden}-4 {unit.name}", f, inputs, backward)


def repeated(rng, unit, times):
    """One layer, applied several times."""
    x, loss = rng.normal(size=(BATCH, 3)), Loss(rng, "half", (BATCH, 3))

    def run(activation, W, b):
        a, tape = x, []
        for _ in range(times):
            z = a @ W + b
            tape.append((a, z))
            a = activation(z)
        return a, tape

    def backward(slip, W, b):
        out, tape = run(unit.plain, W, b)
        da, dW, db = loss.back(slip, out), 0, 0
        for k, (a, z) in reversed(list(enumerate(tape, 1))):
            dz = unit.back(slip, da, z, k)
            dW, db = add(slip, dW, a.T @ dz, "W"), add(slip, db, bias_gradient(slip, dz, "b"), "b")
            da = dz @ flipped(slip, W, "W", k)
        return [dW, db]

    name = f"sharing layer x{times} {unit.name}"
    return Program(name, lambda *p: loss(run(unit.spelled, *p)[0]), draw(rng, (3, 3), 3), backward)


def embedding(rng, unit, width):
    """A table with fewer rows than the batch, so that some indices repeat."""
    index, loss = rng.integers(4, size=BATCH), Loss(rng, "softmax", (BATCH, 3), mean=True)

    def f(E, W, b):
        return loss(unit.spelled(E[index]) @ W + b)

    def backward(slip, E, W, b):
        h = unit.plain(E[index])
        dout = loss.back(slip, h @ W + b)
        rows, dE = unit.back(slip, dout @ flipped(slip, W, "W"), E[index]), np.zeros_like(E)
        if slip("= for +=", "E[index]"):
            dE[index] += rows  # NumPy keeps only the last of the repeats.
        else:
            np.add.at(dE, index, rows)
        return [dE, h.T @ dout, bias_gradient(slip, dout, "b")]

    inputs = draw(rng, (4, width), (width, 3), 3)
    return Program(f"sharing embedding 4x{width} {unit.name}", f, inputs, backward)


def programs(rng):
    for settings in [
        (3, "tanh", 1, False, False, "half"),
        (3, "sigmoid/exp", 1, True, True, "squared"),
        (4, "tanh/exp", 1, True, False, "softmax"),
        (5, "relu/maximum", 1, True, True, "half"),
        (6, "tanh", 1, False, True, "logistic"),
        (8, "sigmoid", 1, True, False, "half"),
        (12, "leaky/where", 1, False, False, "squared"),
        (20, "tanh", 1, True, False, "softmax"),
        (30, "tanh", 1, False, False, "half"),
        (30, "tanh", 1, True, False, "squared"),
        (4, "tanh", 2, True, True, "half"),
        (7, "tanh", 2, False, False, "softmax"),
    ]:
        yield recurrent(rng, *settings)
    for steps, gate in (3, "sigmoid/exp"), (5, "sigmoid"), (10, "sigmoid"):
        yield gated(rng, steps, Unit(gate), Unit("tanh"))
    for i, family in enumerate(["sigmoid", "tanh", "relu", "softplus"]):
        yield tied(rng, any_unit(rng, family), 2 if i % 2 else 4)
        yield repeated(rng, any_unit(rng, family), 2 + i % 2)
        yield embedding(rng, any_unit(rng, family), 2 if i % 2 else 3)
