"""The slope of each activation. Entries do not mix, so the gradient of the sum is the slopes."""

from tinygrad_edu.engine import Value
from tinygrad_edu.exercises.gradients import from_forward
from tinygrad_edu.exercises.inputs import between

SLOPES = "Return da/dz for each entry, as an array of z's shape."


@from_forward(
    {"z": "m n"},
    returns=SLOPES,
    hints=[
        "Sketch it. What happens to a when z moves a little?",
        "Both pieces are flat, so no gradient gets through. That is why sigmoid took its place.",
        "The slope is the same everywhere, but it still needs z's shape: see `np.zeros_like`.",
    ],
)
def sign_slope(z: Value) -> Value:
    """The slope of sign.

    The perceptron's activation is a = +1 where z >= 0, and a = -1 elsewhere. No entry of z is 0.
    """
    return z.sign().named("a").sum()


@from_forward(
    {"z": "m n"},
    returns=SLOPES,
    hints=[
        "Sketch it. There are two straight pieces.",
        "On the left a = 0, and on the right a = z. What is the slope of each?",
        "`if` cannot decide for a whole array. Use `np.where(z > 0, ..., ...)`.",
    ],
)
def relu_slope(z: Value) -> Value:
    """The slope of ReLU.

    Entry by entry, a = max(0, z). No entry of z is 0.
    """
    return z.relu().named("a").sum()


@from_forward(
    {"z": "m n", "alpha": between(0.05, 0.4)},
    by="z",
    returns=SLOPES,
    hints=[
        "Which of the two is the larger where z is negative?",
        "On the left a = alpha * z, and on the right a = z.",
        "Use `np.where(z > 0, ..., ...)`. Neither slope has a z in it.",
    ],
)
def leaky_relu_slope(z: Value, alpha: float) -> Value:
    """The slope of leaky ReLU.

    Entry by entry, a = max(alpha * z, z). No entry of z is 0.
    """
    return z.leaky_relu(float(alpha)).named("a").sum()


@from_forward(
    {"z": "m n"},
    returns=SLOPES,
    hints=[
        "It is a chain: negate, exp, add 1, take the reciprocal.",
        "You get exp(-z) / (1 + exp(-z)) ** 2, which can be written with a alone.",
        "exp(-z) / (1 + exp(-z)) is 1 - a, and the remaining factor is a.",
    ],
)
def sigmoid_slope(z: Value) -> Value:
    """The slope of sigmoid.

    Entry by entry, a = 1 / (1 + exp(-z)).
    """
    return z.sigmoid().named("a").sum()


@from_forward(
    {"z": "m n"},
    returns=SLOPES,
    hints=[
        "Use the quotient rule.",
        "The slope of the numerator is the denominator, and the other way round.",
        "You get (denominator ** 2 - numerator ** 2) / denominator ** 2. Write that with a.",
    ],
)
def tanh_slope(z: Value) -> Value:
    """The slope of tanh.

    Entry by entry, a = tanh(z) = (exp(z) - exp(-z)) / (exp(z) + exp(-z)).
    """
    return z.tanh().named("a").sum()
