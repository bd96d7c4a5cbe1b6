"""The chain rule on single numbers."""

from tinygrad_edu.engine import Value
from tinygrad_edu.exercises.gradients import from_forward


@from_forward(
    {"x": ""},
    returns="Return dL/dx.",
    hints=[
        "Find the slope of each line alone: du/dx, dv/du and dL/dv.",
        "Along a chain, slopes multiply. Take each slope at the input of its own line.",
        "dL/dx = dL/dv * dv/du * du/dx, where dv/du is cos(u), not cos(x).",
    ],
)
def chain_rule(x: Value) -> Value:
    """The chain rule.

    Three steps lead from x to L:

        u = 3 * x + 1
        v = sin(u)
        L = v ** 2
    """
    u = (3 * x + 1).named("u")
    return u.sin().named("v") ** 2


@from_forward(
    {"w": "", "b": "", "x": "", "y": ""},
    by="w b x",
    hints=[
        "Run the forward pass first, and then go back from L one line at a time.",
        "All three gradients pass through z, so work out dL/dz once.",
        "dL/dz = (a - y) * exp(z). Multiply it by dz/dw, dz/db and dz/dx in turn.",
    ],
)
def neuron(w: Value, b: Value, x: Value, y: float) -> Value:
    """One neuron.

    Differentiate L by the weight w, the bias b and the input x:

        z = w * x + b
        a = exp(z)
        L = (a - y) ** 2 / 2
    """
    a = (w * x + b).named("z").exp().named("a")
    return (a - y) ** 2 / 2


@from_forward(
    {"x": "", "y": ""},
    hints=[
        "Draw the graph. How many paths lead from x to L?",
        "Slopes multiply along a path, and paths add up. That is why an engine writes `+=`.",
        "dL/dx = dL/du * du/dx + dL/dv * dv/dx, and dL/du is v.",
    ],
)
def used_twice(x: Value, y: Value) -> Value:
    """A value that is used twice.

    Differentiate L by x and by y:

        u = x + y
        v = sin(x)
        L = u * v
    """
    return (x + y).named("u") * x.sin().named("v")
