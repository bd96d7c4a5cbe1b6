import numpy as np
import pytest
from hypothesis import given

import tinygrad_edu as tg
from tests.helpers import INF, NAN, NAN_IS_MEANT, close, generators
from tinygrad_edu import Value, nn

MASK = np.array([0, -INF, 0])
cube_root = tg.Op("cube_root", lambda x: np.cbrt(x), lambda g, out, x: g / (3 * out**2))
double = tg.Op("double", lambda x: 2 * x, lambda g, out, x: 2 * g)
broken = tg.Op("broken", lambda x: 2 * x, lambda g, out, x: g * NAN)


def find(f, data, **options):
    """Only the forward pass is silenced, so a warning from find_nan fails the test."""
    with np.errstate(all="ignore"):
        out = f(Value(data, label="x"))
    with np.errstate(all="raise"):
        return tg.find_nan(out, **options)


@pytest.mark.parametrize(
    "f, data, name, phase, words",
    [
        (tg.log, 0.0, "log", "forward", ["made -inf", "x: 0", "positive"]),
        (lambda x: x.log().sum(), [1, -1], "log", "forward", ["nan at entry [1]", "x: -1"]),
        (lambda x: x / x, 0.0, "/", "forward", ["made nan", "divisor"]),
        (lambda x: 1e300 / x, 1e-300, "/", "forward", ["overflow"]),
        (lambda x: x**0.5, -4.0, "**", "forward", ["fractional"]),
        (lambda x: x.exp() - x.exp(), 1e3, "exp", "forward", ["overflow", "x: 1000"]),
        (tg.exp, np.float32([1, 99]), "exp", "forward", ["[1]", "float32 ends", "use float64"]),
        (lambda x: (x @ x).sum(), np.full((3, 3), 1e200), "@", "forward", ["(3, 3)", "overflow"]),
        (tg.sum, [1e308, 1e308], "sum", "forward", ["overflow"]),
        (tg.sqrt, 0.0, "sqrt", "backward", ["gradient of x", "local derivative: inf", "1e-12"]),
        (lambda x: (x * x).sum().sqrt(), [0, 0], "sqrt", "backward", ["made inf"]),
        (lambda x: x.sqrt().sqrt().named("r"), [1, 0], "sqrt", "backward", ["gives r", "[1]"]),
        (lambda x: np.array([2, -3]) ** x, 2.0, "**", "backward", ["a constant: -3"]),
        (lambda x: 1 / (1 + x.exp()), 1e3, "exp", "forward", ["still finite", "sigmoid"]),
        (lambda x: cube_root(x).sum(), [1, 0], "cube_root", "backward", ["[1]", "its derivative"]),
        (lambda x: broken(x.exp()), 1.0, "broken", "backward", ["made nan"]),
        (lambda x: double(x.log()).sum(), [1, 0], "log", "forward", ["[1]"]),
        (lambda x: double(x).sqrt().sum(), [1, 0], "sqrt", "backward", ["[1]"]),
        (lambda x: np.linalg.solve(x.log(), np.ones(2)), -np.ones((2, 2)), "log", "forward", []),
        (np.arcsin, [2, 1e200], "arcsin", "forward", ["[0]", "Keep the inputs"]),
        (lambda x: np.log1p(x)[1], [-1, 1e200], "log1p", "backward", ["[0]", "positive"]),
        # Of two faults the first is named, unless it is harmless.
        (lambda x: x.log().sqrt().sum(), [0.5, 0], "log", "forward", ["[1]"]),
        (lambda x: x.log() / (x * 0), -1.0, "log", "forward", []),
        (lambda x: (x.log()[1] + 1 / x[1:]).sum(), [-1, 1, 0], "/", "forward", []),
        (lambda x: tg.where(x != 0, x.log(), 0).sum(), [0, -1], "log", "forward", ["x: -1"]),
        (lambda x: tg.where(x > 0, x.sqrt(), 1 / x).sum(), [-1, 0], "/", "forward", ["[1]"]),
        (lambda x: tg.where(x > 0, x.log(), abs(x) ** 0.5), [-1, 0], "**", "backward", ["[1]"]),
        (lambda x: (MASK + x + x.log()).softmax(), [1, -1, -1], "log", "forward", []),
        (lambda x: (x.log() + (x * 500).exp()).softmax(), [0, 1, 2], "exp", "forward", ["[2]"]),
        (lambda x: (x + MASK).softmax().log(), [1, 2, 3], "log", "forward", ["softmax: 0"]),
        (lambda x: (x + MASK).log_softmax() * [1, 0, 0], [1, 2, 3], "*", "forward", ["0 × inf"]),
        (lambda x: (x - INF * np.ones(2)).exp() + x.sqrt(), [1, 0], "sqrt", "backward", []),
        (lambda x: (x + MASK[1]).softmax(), [1, 2], "softmax", "forward", ["unmasked"]),
        (lambda x: x + np.array([1, NAN]), [1, 2], "+", "input", ["constant", "nan at entry [1]"]),
        (lambda x: (x * INF).tanh(), 1.0, "*", "input", ["constant already holds inf"]),
    ],
)
def test_the_real_cause_is_named(f, data, name, phase, words):
    fault = find(f, data)
    assert (fault.value.op.name, fault.phase) == (name, phase)
    assert [word for word in [name, *words] if word not in str(fault)] == []


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x,
        lambda x: x.detach() * 2,
        lambda x: x[:0].exp(),
        lambda x: tg.where(x > 0, x.sqrt() + x.log(), 0).sum(),
        lambda x: x.relu().sqrt().sum(),
        lambda x: (x + MASK).softmax()[0],
        lambda x: nn.cross_entropy(tg.where(x < 0, -INF, x), 2),
        lambda x: x.clip(0).sum(),
    ],
)
def test_harmless_numbers_are_not_blamed(f):
    assert find(f, [-1, 0, 2]) is None


@pytest.mark.parametrize("data", [1e-300, [1e-300, 1e-300]])
def test_a_sum_of_finite_contributions_overflows(data):
    def f(x):
        h = (x + 0).named("h")
        return h * 1e308 + h * 1e308

    fault = find(f, data)
    assert (fault.value.label, fault.phase) == ("h", "backward")
    assert "their sum is not" in fault.message
    assert "gradient of x became inf" in find(lambda x: x * 1e308 + x * 1e308, data).message


@NAN_IS_MEANT
def test_numbers_that_were_bad_from_the_start():
    model, X = nn.MLP([2, 3, 2]), np.array([[1, 2], [INF, 3]])
    message = tg.find_nan(model(X).sum()).message
    assert (
        "holds inf at entry [1, 0]. It is input 1 of the operation linear that gives z1" in message
    )
    model[2].weight.data[1, 2] = NAN
    fault = tg.find_nan(model(X[0]).sum())
    assert fault.value is model[2].weight and "W2 already holds nan at entry [1, 2]" in str(fault)
    with tg.no_grad():
        assert "no_grad" in tg.find_nan(model(X[0])).message


def test_unlabelled_operations_are_located():
    def f(x):
        return ((((x * 2).named("z2") - 2).log() + 1) * 2).named("loss") * 3

    assert "log between z2 and loss" in find(f, 1.0).message


def test_the_seed_counts():
    assert find(lambda x: x * 1e200, [1, 2]) is None
    assert "[1]" in find(lambda x: x * 1e200, [1, 2], seed=[1, 1e200]).message


@NAN_IS_MEANT
def test_nothing_is_changed():
    x = Value([1.0, 0.0])
    x.grad = [3, 4]
    root = (x * 2).sqrt()
    assert tg.find_nan(root.sum()).value is root
    close(x.grad, [3, 4])
    close(root.grad, [0, 0])


@pytest.mark.parametrize("start, phase", [(tg.log, "forward"), (tg.sqrt, "backward")])
def test_a_deep_graph(start, phase):
    def chain(x):
        return sum([x] * 5000, x)

    fault = find(lambda x: chain(start(chain(x))), 0.0)
    assert (fault.value.op, fault.phase) == (start, phase)


@NAN_IS_MEANT
@given(generators)
def test_a_fault_is_found_just_when_backward_gives_a_bad_number(rng):
    x = Value(rng.choice([-1, 0, 1, 2, 800], 3))
    steps = [
        *(lambda a, b, f=f: f(a) for f in (tg.log, tg.sqrt, tg.exp, tg.relu, tg.softmax, double)),
        *(np.add, np.multiply, np.divide, np.maximum),
        lambda a, b: tg.where(a > 0, a, b),
        lambda a, b: a[::-1] * (a @ b),
        lambda a, b: tg.stack([a, b]).max(axis=0),
    ]
    nodes = [x]
    for _ in range(4):
        nodes.append(steps[rng.integers(len(steps))](nodes[-1], nodes[rng.integers(len(nodes))]))
    root = nodes[-1][0]
    fault = tg.find_nan(root)
    root.backward()
    assert (fault is None) == np.isfinite([root.data, *x.grad]).all()
    assert fault is None or fault.phase != "input"


def test_bad_input():
    with pytest.raises(TypeError, match="takes a Value"):
        tg.find_nan(NAN)
    with pytest.raises(ValueError, match="upstream gradient holds"):
        find(tg.exp, 1.0, seed=NAN)
    with pytest.raises(ValueError, match="upstream gradient has shape"):
        find(tg.exp, 1.0, seed=[1, 2])
