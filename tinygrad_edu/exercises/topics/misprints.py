"""Find the bug. Each stub is a faithful copy of a misprint that lecture notes carry."""

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.exercises.gradients import from_forward
from tinygrad_edu.exercises.inputs import between
from tinygrad_edu.exercises.references import Slip, from_reference
from tinygrad_edu.exercises.topics.steps import QUADRATIC, newton_slips
from tinygrad_edu.ops.op import Data


@from_forward(
    {"W": "m n", "a": "n", "delta": "m"},
    by="W",
    start="""
        dW = np.zeros(W.shape)
        for i in range(W.shape[0]):
            for j in range(W.shape[1]):
                dW[i, j] = delta[i] * a[i]
        return dW
    """,
    hints=[
        "The code gives every weight in a row the same gradient. Can that be right?",
        "Write out z[i] as a sum. Which entry of a does W[i, j] multiply?",
        "i counts outputs and j counts inputs, and a is the input.",
    ],
)
def bug_weight_gradient(W: Value, a: Data, delta: Data) -> Data:
    """Find the bug: a weight's gradient.

    For `z = W @ a` and delta = dL/dz, some notes print dL/dW[i, j] = delta[i] * a[i]. The code
    follows them. Correct it.
    """
    return (delta * (W @ a).named("z")).sum()


@from_forward(
    {"W": "m n", "a": "n", "delta": "m"},
    by="W",
    start="return np.array([[delta[j] * a[i] for j in range(len(delta))] for i in range(len(a))])",
    hints=[
        "Compare the shape of the result with that of W.",
        "In the first formula, which index of W is the output's? And in the second?",
        "delta[j] * a[i] is the gradient of W[j, i], so j must count the rows.",
    ],
)
def bug_two_conventions(W: Value, a: Data, delta: Data) -> Data:
    """Find the bug: two formulas from one page.

    With delta = dL/dz, some notes print:

        z[j] = the sum over i of W[j, i] * a[i]
        dL/dW[i, j] = delta[j] * a[i]

    The first line defines the layer, and the code follows the second. Correct it.
    """
    return (delta * (W @ a).named("z")).sum()


@from_forward(
    {"a": "n", "W": "m n", "delta": "m"},
    by="a",
    start="""
        # W has a row for each input, so it takes delta back to the inputs as it stands.
        return W @ delta
    """,
    hints=[
        "For W @ a to exist, how many columns must W have?",
        "W has a row for each output, and a[j] reaches every z[i] through W[i, j].",
        "dL/da[j] sums down column j of W, while `W @ delta` sums along the rows.",
    ],
)
def bug_layer_shape(a: Value, W: Data, delta: Data) -> Data:
    """Find the bug: the shape of a layer.

    Some notes print that W has shape (inputs, outputs), and also that `z = W @ a`. The layer does
    compute `z = W @ a`, and delta = dL/dz. The code trusts the printed shape. Correct it.
    """
    W = Value(W, label="W", requires_grad=False)
    return (delta * (W @ a).named("z")).sum()


@from_forward(
    {"W": "m n", "x": "n", "W_next": "k m", "delta_next": "k"},
    by="W",
    start="""
        slope = 1 - np.tanh(W @ x) ** 2
        dW = np.zeros(W.shape)
        for j in range(W.shape[0]):
            for i in range(W.shape[1]):
                back = sum(delta_next[j] * W_next[j, j] for j in range(len(delta_next)))
                dW[j, i] = x[i] * slope[j] * back
        return dW
    """,
    hints=[
        "`back` should be dL/da[j]. Does it change from one j to the next?",
        "The letter j has two jobs: it picks a hidden unit, and it runs over the next layer.",
        "Sum over a new index k. The weight from a[j] to z_next[k] is in row k of W_next.",
    ],
)
def bug_hidden_weights(W: Value, x: Data, W_next: Data, delta_next: Data) -> Data:
    """Find the bug: a hidden layer's weights.

    With `z = W @ x`, `a = tanh(z)`, `z_next = W_next @ a` and delta_next = dL/dz_next, some notes
    put the delta recursion into the weight gradient, and print:

        dL/dW[j, i] = x[i] * tanh'(z[j]) * (the sum over j of delta_next[j] * W_next[j, j])

    The code follows them. Correct it.
    """
    a = (W @ x).named("z").tanh().named("a")
    W_next = Value(W_next, label="W_next", requires_grad=False)
    return (delta_next * (W_next @ a).named("z_next")).sum()


@from_reference(
    {"loss": between(5, 9), "g": "n", "eta": between(0.05, 0.5)},
    start="return loss + eta / 2 * (g @ g)",
    slips=[
        Slip(
            "sign",
            lambda right, loss, g, eta: 2 * loss - right,
            "Your bound lies above the old loss, so it promises no descent.",
            "A step against the gradient lowers the loss.",
        ),
        Slip(
            "scale",
            lambda right, loss, g, eta: loss - 2 * (loss - right),
            "You promise the whole fall of the tangent, but curvature can take back half of it.",
            "Keep the last term of the inequality, with K = 1 / eta.",
        ),
        Slip(
            "not_squared",
            lambda right, loss, g, eta: loss - (loss - right) / np.linalg.norm(g),
            "Your fall grows with the length of g, not with its square.",
            "The step and the slope each bring one factor of that length.",
        ),
    ],
    hints=[
        "The lemma is about descent. Is the code's bound below the old loss?",
        "Put p = -eta * g and K = 1 / eta into the inequality.",
        "The two terms come to -eta * (g @ g) and +eta / 2 * (g @ g).",
    ],
)
def bug_descent_lemma(loss: float, g: Data, eta: float) -> Data:
    """Find the bug: the descent lemma.

    At w, the loss is `loss` and its gradient is g. If the gradient is K-Lipschitz, then for any p:

        L(w + p) <= loss + g @ p + K / 2 * (p @ p)

    Return the bound that this gives for L(w - eta * g) when eta = 1 / K, as a number. The code
    follows some notes. Correct it.
    """
    p, K = -eta * g, 1 / eta
    return loss + g @ p + K / 2 * (p @ p)


def _damped(H: Data, damping: float) -> Data:
    return H + damping * np.eye(len(H))


@from_reference(
    QUADRATIC | {"damping": between(0.5, 2)},
    start="return w - g / (H + damping)",
    slips=[
        *newton_slips(_damped),
        Slip(
            "damped_everywhere",
            lambda new, w, g, H, damping: w - np.linalg.solve(H + damping, g),
            "`H + damping` adds to every entry of H, not just to its diagonal.",
            "I is the identity matrix, `np.eye(len(w))`.",
        ),
        Slip(
            "not_damped",
            lambda new, w, g, H, damping: w - np.linalg.solve(H, g),
            "That is the plain Newton step, with no damping.",
            "Add damping * I to H.",
        ),
    ],
    hints=[
        "There are two bugs. Look at the shape of the result, and at what is added to H.",
        "A fraction is right for one weight. For many, p solves (H + damping * I) @ p = g.",
        "Use `np.linalg.solve`, and `np.eye(len(w))` for I.",
    ],
)
def bug_damped_newton(w: Data, g: Data, H: Data, damping: float) -> Data:
    """Find the bugs: a damped Newton step.

    Damping shortens Newton's step by using H + damping * I in place of the Hessian H, where I is
    the identity matrix. Some notes print Newton's step as "gradient divided by Hessian", and the
    code follows them. Correct it, and return the new point, of shape (n,).
    """
    return w - np.linalg.solve(_damped(H, damping), g)
