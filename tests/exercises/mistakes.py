"""Typical wrong answers to each exercise, with the kind of mistake that the feedback must name."""

from functools import partial

import numpy as np

import tinygrad_edu as tg
from tests.exercises import solutions as right
from tests.exercises.solutions import sigmoid
from tinygrad_edu.check import by_hand


def by_breadth(parents):
    order = ["L"]
    for node in order:
        order += [parent for parent in dict.fromkeys(parents[node]) if parent not in order]
    return order


def every_path(parents, node="L"):
    return [node] + [each for parent in parents[node] for each in every_path(parents, parent)]


def differences(formula):
    return lambda f, x, h: [formula(f, x, step, h) for step in h * np.eye(len(x))]


def hypot(rule, forward=np.hypot):
    return lambda: tg.Op("hypot", forward, rule, lambda grad, out, a, b: rule(grad, out, b, a))


def changed(solution, change):
    return lambda *inputs: change(solution(*inputs), *inputs)


def images(*planes):
    return [plane[None, None] for plane in planes]


def no_transpose(W):
    return W


def without(position):
    return lambda found, *_: tuple(each * (i != position) for i, each in enumerate(found))


def no_root(found, dout, Q, K, V):
    dV, dP, dS, _, _ = found
    return dV, dP, dS, dS @ K, dS.T @ Q


MISTAKES = {
    "chain_rule": [
        ("scale", lambda x: 2 * np.sin(3 * x + 1) * np.cos(3 * x + 1)),
        ("missing_derivative", lambda x: 6 * np.sin(3 * x + 1)),
        ("wrong_argument", lambda x: 6 * np.sin(3 * x + 1) * np.cos(np.sin(3 * x + 1))),
    ],
    "neuron": [
        ("sign", changed(right.neuron, lambda d, *_: np.negative(d))),
        ("missing_derivative", changed(right.neuron, lambda d, w, b, x, y: d / np.exp(w * x + b))),
    ],
    "used_twice": [
        ("missing_path", lambda x, y: (np.sin(x), np.sin(x))),
        ("missing_path", lambda x, y: ((x + y) * np.cos(x), np.sin(x))),
    ],
    "backward_order": [
        ("reversed", lambda parents: right.backward_order(parents)[::-1]),
        ("too_early", by_breadth),
        ("too_early", lambda parents: list(dict.fromkeys(every_path(parents)))),
        ("repeated_node", every_path),
        ("missing_node", lambda parents: right.backward_order(parents)[1:]),
        ("returned", set),
    ],
    "sign_slope": [("missing_derivative", lambda z: np.ones_like(z)), ("shape", lambda z: 0)],
    "relu_slope": [
        ("missing_derivative", lambda z: np.ones_like(z)),
        ("raised", lambda z: 1 if z > 0 else 0),
        ("wrong_argument", lambda z: np.maximum(z, 0)),
    ],
    "leaky_relu_slope": [
        ("missing_derivative", lambda z, alpha: np.ones_like(z)),
        ("wrong_argument", lambda z, alpha: np.where(z > 0, 1, 0.01)),
    ],
    "sigmoid_slope": [
        ("wrong_argument", lambda z: z * (1 - z)),
        ("sign", lambda z: -np.exp(-z) / (1 + np.exp(-z)) ** 2),
    ],
    "tanh_slope": [
        ("wrong_argument", lambda z: 1 - z**2),
        ("sign", lambda z: np.tanh(z) ** 2 - 1),
    ],
    "central_differences": [
        ("one_sided", differences(lambda f, x, e, h: (f(x + e) - f(x)) / h)),
        ("one_sided", differences(lambda f, x, e, h: (f(x) - f(x - e)) / h)),
        ("one_sided", differences(lambda f, x, e, h: (f(x + e) - f(x)) / (2 * h))),
        ("scale", differences(lambda f, x, e, h: (f(x + e) - f(x - e)) / h)),
        ("scale", differences(lambda f, x, e, h: (f(x + e) - f(x - e)) / 2 * h)),
        ("sign", differences(lambda f, x, e, h: (f(x - e) - f(x + e)) / (2 * h))),
        ("wrong_step", differences(lambda f, x, e, h: (f(x + e / 2) - f(x - e / 2)) / h)),
        ("wrong_step", lambda f, x, h: right.central_differences(f, x, 1e-6)),
        ("all_at_once", lambda f, x, h: (f(x + h) - f(x - h)) / (2 * h)),
        ("shared_array", differences(lambda f, x, e, h: (f(x) - f(x)) / (2 * h))),
    ],
    "output_delta": [
        ("missing_derivative", lambda z, y: sigmoid(z) - y),
        ("wrong_argument", lambda z, y: (sigmoid(z) - y) * right.sigmoid_slope(sigmoid(z))),
        ("sign", lambda z, y: (y - sigmoid(z)) * right.sigmoid_slope(z)),
    ],
    "hidden_delta": [
        ("missing_derivative", lambda z, W, delta: W.T @ delta),
        ("missing_transpose", lambda z, W, delta: (W @ delta) * right.tanh_slope(z)),
        ("wrong_argument", lambda z, W, delta: (W.T @ delta) * (1 - z**2)),
    ],
    "layer_gradients": [
        ("transposed", lambda W, b, a, delta: (np.outer(a, delta), delta)),
        ("shape", lambda W, b, a, delta: (np.outer(delta, a), delta[:, None])),
    ],
    "bug_weight_gradient": [
        ("transposed", lambda W, a, delta: np.outer(a, delta)),
        ("raised", lambda W, a, delta: delta * a),
    ],
    "bug_two_conventions": [
        ("transposed", lambda W, a, delta: np.outer(a, delta)),
        ("missing_transpose", lambda W, a, delta: np.outer(a, delta).reshape(W.shape)),
    ],
    "bug_layer_shape": [
        ("missing_transpose", lambda a, W, delta: delta @ W.T),
        ("shape", lambda a, W, delta: W @ a),
    ],
    "bug_hidden_weights": [
        ("missing_derivative", lambda W, x, V, delta: np.outer(V.T @ delta, x)),
        ("missing_transpose", lambda W, x, V, delta: right.bug_hidden_weights(W, x, V.T, delta)),
    ],
    "broadcasting": [
        ("missing_sum", lambda scale, shift, X, delta: (delta * X, delta)),
        ("scale", lambda scale, shift, X, delta: ((delta * X).mean(0), delta.mean(0))),
    ],
    "batch_layer": [
        ("scale", changed(right.batch_layer, lambda d, W, b, X, Y: [g * len(X) for g in d])),
        ("transposed", changed(right.batch_layer, lambda d, *_: (d[0].T, d[1]))),
    ],
    "softmax_cross_entropy": [
        ("scale", changed(right.softmax_cross_entropy, lambda d, Z, y: d * len(Z))),
        ("sign", changed(right.softmax_cross_entropy, lambda d, *_: -d)),
    ],
    "weight_penalty": [
        ("missing_path", lambda w, b, X, y, lam: right.weight_penalty(w, b, X, y, 0)),
        ("scale", changed(right.weight_penalty, lambda d, *_: (d[0] / 2, d[1] / 2))),
    ],
    "two_layers": [
        ("missing_derivative", partial(right.two_layers, slope=np.ones_like)),
        ("wrong_argument", partial(right.two_layers, slope=lambda z: 1 - z**2)),
        ("missing_transpose", partial(right.two_layers, back=no_transpose)),
    ],
    "backward_pass": [
        ("missing_derivative", partial(right.backward_pass, slope=np.ones_like)),
        ("wrong_argument", partial(right.backward_pass, slope=right.sigmoid_slope)),
        ("missing_transpose", partial(right.backward_pass, back=no_transpose)),
        ("returned", lambda parameters, x, y: right.backward_pass(parameters, x, y)[:6]),
    ],
    "shared_weights": [
        ("missing_path", partial(right.shared_weights, steps=1)),
        ("missing_transpose", partial(right.shared_weights, back=no_transpose)),
    ],
    "own_primitive": [
        ("missing_upstream", hypot(lambda grad, out, a, b: a / out)),
        ("scale", hypot(lambda grad, out, a, b: grad * 2 * a / out)),
        ("unknown", hypot(lambda grad, out, a, b: grad * a / out, lambda a, b: a**2 + b**2)),
        ("missing_rule", lambda: tg.Op("hypot", np.hypot, lambda grad, out, a, b: grad)),
        ("signature", hypot(lambda grad, a, b: grad)),
        ("returned", lambda: np.hypot),
    ],
    "bug_descent_lemma": [
        ("sign", lambda loss, g, eta: loss + eta * (g @ g) / 2),
        ("scale", lambda loss, g, eta: loss - eta * (g @ g)),
        ("not_squared", lambda loss, g, eta: loss - eta / 2 * np.linalg.norm(g)),
    ],
    "line_search_step": [
        ("sign", lambda w, g, H: w + (g @ g) / (g @ H @ g) * g),
        ("inverted", lambda w, g, H: w - (g @ H @ g) / (g @ g) * g),
        ("step_only", lambda w, g, H: (g @ g) / (g @ H @ g)),
        ("scale", lambda w, g, H: w - (g @ g) / (2 * g @ H @ g) * g),
        ("wrong_direction", right.newton_step),
    ],
    "newton_step": [
        ("entrywise", lambda w, g, H: w - g / H),
        ("entrywise", lambda w, g, H: w - g / np.diag(H)),
        ("entrywise", lambda w, g, H: w - H**-1 @ g),
        ("entrywise", lambda w, g, H: w - np.linalg.inv(H) * g),
        ("sign", lambda w, g, H: w + np.linalg.solve(H, g)),
        ("step_only", lambda w, g, H: np.linalg.solve(H, -g)),
        ("not_inverted", lambda w, g, H: w - H @ g),
        ("no_curvature", lambda w, g, H: w - g),
        ("shape", lambda w, g, H: right.newton_step(w, g, H)[:, None]),
    ],
    "bug_damped_newton": [
        ("entrywise", lambda w, g, H, damping: w - g / (H + damping * np.eye(len(w)))),
        ("damped_everywhere", lambda w, g, H, damping: right.newton_step(w, g, H + damping)),
        ("not_damped", lambda w, g, H, damping: right.newton_step(w, g, H)),
    ],
    "layer_backward": [
        ("missing_derivative", partial(right.layer_backward, slope=lambda out: 1)),
        ("missing_transpose", partial(right.layer_backward, back=no_transpose)),
    ],
    "batch_norm_steps": [
        ("wrong_step", partial(right.batch_norm_steps, power=2)),
        ("wrong_step", changed(right.batch_norm_steps, without(3))),
    ],
    "batch_norm_backward": [
        ("missing_derivative", partial(right.batch_norm_backward, through_variance=0)),
        ("sign", changed(right.batch_norm_backward, lambda d, *_: (d[0], -d[1], d[2]))),
    ],
    "convolution": [
        ("unknown", lambda dout, x, K: right.convolution(dout, x, K[::-1, ::-1])),
        ("sign", lambda dout, x, K: right.convolution(-dout, x, K)),
        ("shortcut", lambda dout, x, K: by_hand.conv2d_backward(*images(dout, x, K), 0)),
    ],
    "own_engine": [
        ("missing_path", partial(right.own_engine, keep=0)),
        ("order", partial(right.own_engine, walk=list)),
        ("raised", partial(right.own_engine, walk=None)),
        ("returned", lambda: right.own_engine()(1.0)),
        ("shortcut", lambda: tg.Value),
    ],
    "max_pooling": [
        ("missing_path", partial(right.max_pooling, keep=0)),  # Right unless windows overlap.
        ("wrong_argument", lambda dout, x, s: right.max_pooling(dout, -x, s)),
        ("scale", lambda dout, x, s: right.max_pooling(dout / 4, x, s)),
    ],
    "unrolled_steps": [
        ("wrong_step", partial(right.unrolled_steps, back=no_transpose)),
        ("missing_path", partial(right.unrolled_steps, first_use=0)),
    ],
    "through_time": [
        ("wrong_step", partial(right.through_time, from_later=0)),
        ("wrong_step", partial(right.through_time, back=no_transpose)),
    ],
    "attention_steps": [
        ("wrong_step", partial(right.attention_steps, row_sum=0)),
        ("scale", changed(right.attention_steps, no_root)),
    ],
    "causal_attention": [
        ("wrong_step", partial(right.causal_attention, mask=lambda T: 1)),
        ("missing_path", partial(right.causal_attention, through_keys=0)),
    ],
}
