"""A name stands for one thing, and never for another whose numbers happen to fit."""

import re
from itertools import pairwise

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.viz.explaining.networks import weights
from tinygrad_edu import Value, nn

ROWS = np.random.default_rng(0).normal(size=(3, 2))


def lines(loss, **names):
    return [line.strip() for line in str(tg.explain(loss, names=names).summary).splitlines()]


def in_bold(value):
    return re.findall(r"<b>([^<]*)</b>", tg.draw(value, names={}).source)


def unrolled_rnn(target, rows=ROWS):
    Wx, Wh = weights(np.random.default_rng(0), (3, 2), (3, 3))
    Wx.label, Wh.label, h = "Wx", "Wh", np.zeros(3)
    for t, row in enumerate(rows, 1):
        h = (Wx @ row + Wh @ h).named(f"z{t}").tanh().named(f"h{t}")
    return nn.half_squared_error(h, target)


@pytest.mark.parametrize("target", [np.ones(3), np.zeros(3)])
def test_a_first_state_of_zeros_is_not_shown_as_a_function_of_the_target(target):
    loss = unrolled_rnn(target)
    assert "z1 = Wx x1 + Wh zeros(3)" in lines(loss, target=target)
    source = tg.draw(loss).source
    assert "1 − y" not in source and "Wh @ zeros(3)" in source


@pytest.mark.parametrize(
    "rows",
    [ROWS, ROWS[[0, 0, 1]], np.zeros((3, 2)), [Value(row, requires_grad=False) for row in ROWS]],
)
def test_the_input_of_step_two_is_not_called_x3(rows):
    loss = unrolled_rnn(np.array([0.3, -0.2, 0.7]), rows)
    assert {"z2 = Wx x2 + Wh h1", "z3 = Wx x3 + Wh h2"} <= set(lines(loss))
    assert {"x1", "x2", "x3"} <= set(in_bold(loss))


def test_a_loop_variable_does_not_name_the_last_input():
    assert "z3 = Wx x3 + Wh h2" in lines(unrolled_rnn(np.ones(3)), x=ROWS[-1])


def test_each_row_of_a_wrapped_picture_reads_from_left_to_right():
    source = tg.draw(unrolled_rnn(np.ones(3), np.tile(ROWS, (3, 1))), wrap=True).source
    found = re.findall(r'<b>h(\d)</b>.* pos="(\d+),(-\d+)!"', source)
    places = [(-int(y), int(x)) for _, x, y in sorted(found)]
    assert len(places) == 9 and len({y for y, _ in places}) > 1
    assert all(before < after for before, after in pairwise(places))


def test_numbers_that_two_variables_hold_are_named_after_neither():
    W, data, wanted = Value(np.eye(2), label="W"), np.array([0.0, 1]), np.array([0.0, 1])
    loss = ((W @ data - wanted) ** 2).sum()
    assert "L = Σ (W x − y)²" in lines(loss, data=data, wanted=wanted)
    assert "L = Σ (W data − data)²" in lines(loss, data=data, alias=data)


@pytest.mark.parametrize("f, delta", [(lambda a: a, "δ = a − 1"), (lambda a: 1 - a, "δ = a − 0")])
def test_a_loss_with_no_target_gets_no_y(f, delta):
    w = Value([0.3, 0.2], label="w")
    found = lines(-f((w @ ROWS[0]).sigmoid().named("a")).log())
    assert delta in found and "y" not in "".join(found)


def test_a_saturated_sigmoid_does_not_pass_for_a_cross_entropy():
    z = Value([-50.0, -60.0], label="z")
    assert "σ" not in "".join(lines(-(z + 0).named("s").sum()))


def test_a_target_gives_way_to_an_output_called_y():
    y = Value(ROWS, label="W") * 2
    found = lines(nn.cross_entropy(y, [0, 1, 1]), y=y)
    assert {"target = [0, 1, 1]", "∂L/∂y = (softmax(y) − onehot(target)) / 3"} <= set(found)


def test_different_weights_get_different_names_in_a_picture():
    class Block(nn.Module):
        def __init__(self):
            self.mix, self.ff = nn.Linear(2, 2), nn.MLP([2, 3, 2])

        def forward(self, x):
            return x + self.ff(self.mix(x))

    out = nn.Sequential(Block(), Block(), nn.Linear(2, 2))(ROWS)
    names = [name for name in in_bold(out) if name.startswith("W")]
    assert len(names) == 7 and len(set(names)) == 7, names
    summary = tg.explain(out.sum(), names={}).summary
    assert {f"∂L/∂{name}" for name in names} <= {equation.name for equation in summary}
