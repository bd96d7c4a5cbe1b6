"""The comparison: the theorems say that good weights exist, not that training finds them."""

from typing import Any

from tinygrad_edu import nn
from tinygrad_edu.approximation import points
from tinygrad_edu.approximation.models import as_mlp
from tinygrad_edu.approximation.target import Function, Target
from tinygrad_edu.training import fit


def trained_like(
    model: nn.MLP, f: Function, box: Any = None, *, epochs: int = 1000, seed: Any = 0
) -> nn.MLP:
    """A new net of the same shape as `model`, trained on f by Adam from the usual random start.

    >>> trained = approximation.trained_like(approximation.staircase(np.sin, 8), np.sin, epochs=10)
    """
    if not isinstance(model, nn.MLP):
        raise TypeError(f"The order is trained_like(model, f), with an nn.MLP, not {model!r:.60}.")
    target = Target(f, box)
    widths = [len(bias) for bias in model.parameters()[1::2]]
    activations = [layer.function for layer in model[1:-1:2]]
    net = nn.MLP([target.n, *widths], activations, seed=seed)

    # Training gets a fair chance: inputs and heights both have mean 0 and variance 1.
    rows = points.grid(256 * target.n**2, target.n)
    heights = target(rows)[:, None]
    level, spread = heights.mean(), heights.std() or 1.0
    X, y = (rows - 0.5) / rows.std(), (heights - level) / spread
    fit(net, X, y, nn.mse_loss, epochs=epochs, progress=False, seed=0)

    # Both scalings are linear, so the first and the last layer can absorb them.
    layers = [(layer.weight.data, layer.bias.data) for layer in net[::2]]
    W, b = layers[0]
    layers[0] = W / rows.std(), b - 0.5 * W.sum(1) / rows.std()
    W, b = layers[-1]
    layers[-1] = spread * W, spread * b + level
    return as_mlp(target, layers, activations)
