"""Backpropagation through time and through attention, one step of the derivation at a time."""

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.exercises.gradients import from_forward
from tinygrad_edu.ops.op import Data


@from_forward(
    {"W": "n n", "h0": "n", "x1": "n", "x2": "n", "y": "n"},
    by="h2 z2 h1 z1 W",
    hints=[
        "This is a network of two layers. Go up the lines one at a time, from dh2 = h2 - y.",
        "Both layers use W, so dW has two terms. Each pairs a dz with the state before it.",
        "dz2 = dh2 * (1 - h2 ** 2), and dh1 = W.T @ dz2. dW = outer(dz2, h1) + outer(dz1, h0).",
    ],
)
def unrolled_steps(W: Value, h0: Value, x1: Value, x2: Value, y: Value) -> Data:
    """A recurrent network, unrolled for two steps.

    The state starts as h0, and reads x1 and then x2:

        z1 = W @ h0 + x1
        h1 = tanh(z1)
        z2 = W @ h1 + x2
        h2 = tanh(z2)
        L = sum((h2 - y) ** 2) / 2
    """
    h1 = (W @ h0 + x1).named("z1").tanh().named("h1")
    h2 = (W @ h1 + x2).named("z2").tanh().named("h2")
    return ((h2 - y) ** 2).sum() / 2


@from_forward(
    {"W": "n n", "U": "n m", "X": "T m", "Y": "T n"},
    by="A U W",
    hints=[
        "Keep every h. Row t of dA is the delta of step t, so fill dA from its last row up.",
        "Each h is used twice, by its own loss and by the next step. The last has no next step.",
        "dA[t] = (h - Y[t] + W.T @ dA[t + 1]) * (1 - h ** 2), with the h of step t. "
        "dU = dA.T @ X, and dW sums outer(dA[t], the h before step t).",
    ],
)
def through_time(W: Value, U: Value, X: Value, Y: Value) -> Data:
    """Through time, with a loss at every step.

    Row t of X is the input of step t, and row t of Y is its target:

        A = X @ U.T
        h, L = zeros(n), 0
        for t in range(T):
            h = tanh(W @ h + A[t])
            L += sum((h - Y[t]) ** 2) / 2
    """
    A = (X @ U.T).named("A")
    h: Data = np.zeros(len(W))
    loss: Data = 0
    for t in range(len(A)):
        h = (W @ h + A[t]).tanh().named(f"h{t + 1}")
        loss = loss + ((h - Y[t]) ** 2).sum() / 2
    return loss


@from_forward(
    {"dout": "T m", "Q": "T d", "K": "N d", "V": "N m"},
    by="V P S Q K",
    hints=[
        "out = P @ V is a matrix product, and so is S. The shapes show where the transposes go.",
        "Each P[i, j] depends on all of row i of S. So each row of dS needs a sum over that row.",
        "dP = dout @ V.T, and dS = P * (dP - (P * dP).sum(axis=1, keepdims=True)). "
        "dQ = dS @ K / sqrt(d), and dK needs dS.T.",
    ],
)
def attention_steps(dout: Data, Q: Value, K: Value, V: Value) -> Data:
    """Attention backwards, step by step.

    T queries look at N keys and their values, and you have dout = dL/dout:

        S = Q @ K.T / sqrt(d)
        P = exp(S) / exp(S).sum(axis=1, keepdims=True)
        out = P @ V
    """
    S = (Q @ K.T / Q.shape[1] ** 0.5).named("S")
    P = S.softmax().named("P")
    return (dout * (P @ V).named("out")).sum()


@from_forward(
    {"dout": "T m", "X": "T n", "Wq": "n d", "Wk": "n d", "Wv": "n m"},
    by="S Q K V Wq X",
    hints=[
        "As far as dQ, dK and dV, this is attention_steps. The mask changes only P.",
        "X is used three times, so dX has three terms.",
        "dWq = X.T @ dQ, and dX = dQ @ Wq.T + dK @ Wk.T + dV @ Wv.T.",
    ],
)
def causal_attention(dout: Data, X: Value, Wq: Value, Wk: Value, Wv: Value) -> Data:
    """Causal self-attention, backwards.

    Each row of X looks at itself and at the rows before it, and you have dout = dL/dout:

        Q, K, V = X @ Wq, X @ Wk, X @ Wv
        S = Q @ K.T / sqrt(d)
        E = exp(S) * tri(T)  # np.tri(T) is 1 on and below the diagonal, and 0 above.
        P = E / E.sum(axis=1, keepdims=True)
        out = P @ V
    """
    Q, K, V = (X @ Wq).named("Q"), (X @ Wk).named("K"), (X @ Wv).named("V")
    S = (Q @ K.T / Q.shape[1] ** 0.5).named("S")
    P = (S + np.where(np.tri(len(X)), 0, -np.inf)).softmax().named("P")
    return (dout * (P @ V).named("out")).sum()
