"""Many samples at once, and the usual losses."""

from tinygrad_edu import nn
from tinygrad_edu.engine import Value
from tinygrad_edu.exercises.gradients import from_forward
from tinygrad_edu.exercises.inputs import between, labels
from tinygrad_edu.ops.op import Data


@from_forward(
    {"scale": "n", "shift": "n", "X": "N n", "delta": "N n"},
    by="scale shift",
    hints=[
        "How many entries of Z does shift[j] touch?",
        "Broadcasting uses a value once for each row, and the uses of a value add up.",
        "Work as if scale and shift had X's shape, and then sum over axis 0.",
    ],
)
def broadcasting(scale: Value, shift: Value, X: Data, delta: Data) -> Data:
    """Broadcasting, backwards.

    In `Z = X * scale + shift`, NumPy repeats scale and shift for each of the N rows. You already
    have delta = dL/dZ. Find the gradients of L by scale and by shift.
    """
    return (delta * (X * scale + shift).named("Z")).sum()


@from_forward(
    {"W": "m n", "b": "m", "X": "N n", "Y": "N m"},
    by="W b",
    hints=[
        "Each row has a delta of its own. Start with dL/dZ, of shape (N, m).",
        "L is a mean, so dL/dZ carries 1 / N. All rows share W and b, so their shares add up.",
        "The sum of the rows' outer products is `delta.T @ X`. For b, sum delta over the rows.",
    ],
)
def batch_layer(W: Value, b: Value, X: Data, Y: Data) -> Data:
    """A layer on a batch.

    Each of the N rows of X is a sample, and L is the mean of their losses:

        Z = X @ W.T + b
        A = sigmoid(Z)
        L = sum((A - Y) ** 2) / (2 * N)
    """
    A = (X @ W.T + b).named("Z").sigmoid().named("A")
    return ((A - Y) ** 2).sum() / (2 * len(X))


@from_forward(
    {"Z": "N K", "y": labels("N", classes="K")},
    hints=[
        "Take one row, and simplify: -log(P[i, y[i]]) = log(sum(exp(Z[i]))) - Z[i, y[i]].",
        "The gradient of the first term is P[i]. The second term touches only one entry.",
        "Subtract 1 from P at `[np.arange(N), y]`, and remember that L is a mean.",
    ],
)
def softmax_cross_entropy(Z: Value, y: Data) -> Data:
    """Softmax with cross-entropy.

    Row i of Z holds one sample's scores for K classes, and y[i] is its true class:

        P[i] = exp(Z[i]) / sum(exp(Z[i]))
        L = the mean over the N rows of -log(P[i, y[i]])
    """
    return nn.cross_entropy(Z, y)


@from_forward(
    {"w": "n", "b": "", "X": "N n", "y": "N", "lam": between(0.1, 0.9)},
    by="w b",
    hints=[
        "L has two terms. Which of them has w in it, and which has b?",
        "w is used twice, so its gradient is a sum. Neither square has a 1/2 to cancel its 2.",
        "dL/derror = 2 * error / N goes back through X.T. The penalty adds 2 * lam * w.",
    ],
)
def weight_penalty(w: Value, b: Value, X: Data, y: Data, lam: float) -> Data:
    """A penalty on the weights.

    Ridge regression keeps the weights small, and leaves the bias alone:

        error = X @ w + b - y
        L = mean(error ** 2) + lam * sum(w ** 2)
    """
    error = (X @ w + b - y).named("error")
    return (error**2).mean() + (lam * (w**2).sum()).named("penalty")
