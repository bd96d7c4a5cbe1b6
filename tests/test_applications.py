"""Models that `nn` has no layers for: they learn, and every tool works on them."""

import copy

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tinygrad_edu as tg
from tests.helpers import close, drawn_text
from tinygrad_edu import Value, check, nn, optim

TOKENS = np.array([0, 1, 2, 0, 1, 3] * 3)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


class LanguageModel(nn.Sequential):
    X, y = sliding_window_view(TOKENS[:-1], 3), TOKENS[3:]
    loss, goal = staticmethod(nn.cross_entropy), 0.01

    def __init__(self):
        table, norm = nn.Embedding(4, 2, seed=0), nn.LayerNorm(6)
        super().__init__(table, lambda e: e.reshape(len(e), -1), norm, nn.MLP([6, 6, 4]))


class Recurrent(nn.Module):
    """An LSTM that has to remember the sign of its first input."""

    X = noise(12, 4, 1)
    y = (X[:, 0, 0] > 0).astype(int)
    loss, goal = staticmethod(nn.cross_entropy), 0.02

    def __init__(self):
        self.gates, self.head = nn.Linear(4, 12, seed=0), nn.Linear(3, 2, seed=1)

    def forward(self, x):
        h = c = np.zeros((len(x), 3))
        for t in range(x.shape[1]):
            i, f, g, o = np.split(self.gates(np.concatenate([x[:, t], h], axis=1)), 4, axis=1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return self.head(h)


class Attention(nn.Module):
    """Two causal heads that have to repeat the first token at every position."""

    X = np.random.default_rng(0).integers(3, size=(8, 3))
    y = np.repeat(X[:, :1], 3, axis=1)
    loss, goal = staticmethod(nn.cross_entropy), 0.02

    def __init__(self):
        self.tokens, self.places = nn.Embedding(3, 4, seed=0), nn.Embedding(3, 4, seed=1)
        self.norm, self.qkv = nn.LayerNorm(4), nn.Linear(4, 12, seed=2)
        self.head = nn.Linear(4, 3, seed=3)

    def forward(self, tokens):
        B, T = tokens.shape
        x = self.tokens(tokens) + self.places(np.arange(T))
        q, k, v = self.qkv(self.norm(x)).reshape(B, T, 3, 2, 2).transpose(2, 0, 3, 1, 4)
        weights = tg.where(np.tri(T), q @ k.mT / 2**0.5, -np.inf).softmax()
        return self.head(x + (weights @ v).swapaxes(1, 2).reshape(B, T, 4))


class Oscillator(nn.Module):
    """u'' + u, for a u that is built to have u(0) = 0 and u'(0) = 1."""

    X, y = np.linspace(0, 2, 10)[:, None], np.zeros((10, 1))
    loss, goal = staticmethod(nn.mse_loss), 1e-3

    def __init__(self):
        self.net = nn.MLP([1, 6, 1])

    def u(self, t):
        return t + t**2 * self.net(t)

    def forward(self, t):
        du = tg.grad(lambda t: self.u(t).sum())
        return tg.grad(lambda t: du(t).sum())(t) + self.u(t)


class Convolution(nn.Module):
    """Two convolutions in a row, so that a gradient passes through the windows."""

    X, y = noise(6, 1, 5, 5), np.arange(6) % 2
    loss, goal = staticmethod(nn.cross_entropy), 0.01

    def __init__(self):
        self.kernels = [Value(noise(2, 1, 2, 2) / 2), Value(noise(2, 2, 2, 2) / 2)]

    def forward(self, x):
        for kernel in self.kernels:
            x = np.einsum(
                "bcijkl,ockl->boij", sliding_window_view(x.clip(-2), (2, 2), (2, 3)), kernel
            )
        return x.max(axis=(2, 3))


class Mixture(nn.Module):
    """The log density of two Gaussians with full covariances."""

    X, y = noise(20, 2) / 2 + np.repeat([[-2], [2]], 10, axis=0), np.zeros(20)
    goal = 2.0

    def __init__(self):
        self.logits, self.means = Value(np.zeros(2)), Value([[[-1.0], [0]], [[1], [0]]])
        self.roots = Value([np.eye(2)] * 2)

    def forward(self, x):
        covariances = self.roots @ self.roots.mT + 0.01 * np.eye(2)
        z = np.linalg.solve(np.linalg.cholesky(covariances), x.T - self.means)
        volumes = np.linalg.slogdet(2 * np.pi * covariances).logabsdet
        return (self.logits.log_softmax() - ((z**2).sum(1).T + volumes) / 2).logsumexp(-1)

    @staticmethod
    def loss(log_density, _):
        return -log_density.mean()


KINDS = [LanguageModel, Recurrent, Attention, Oscillator, Convolution, Mixture]


@pytest.fixture(params=KINDS)
def model(request):
    return request.param()


def train(model, epochs=120):
    optimizer = optim.Adam(model.parameters(), lr=0.05)
    return tg.fit(model, model.X, model.y, model.loss, optimizer, epochs, progress=False)


def test_it_learns_and_can_be_saved(model, tmp_path):
    losses = train(model).loss
    assert losses[-1] < model.goal < losses[0]
    nn.save(model, tmp_path / "weights")
    close(nn.load(type(model)(), tmp_path / "weights")(model.X).data, model(model.X).data)


def test_its_gradient_is_right(model):
    report = check.gradcheck_model(model, model.loss, model.X, model.y)
    assert report, report


def test_compiled_steps_match_eager_ones(model):
    pytest.importorskip("llvmlite")
    twin = copy.deepcopy(model)
    optimizer = optim.Adam(twin.parameters(), lr=0.05)
    step = tg.compile_step(lambda X, y: twin.loss(twin(X), y), optimizer)
    close([step(model.X, model.y) for _ in range(5)], train(model, 5).loss, rtol=1e-6)
    assert step.native_steps > 0


def test_it_can_be_drawn_and_explained(model):
    loss = model.loss(model(model.X), model.y).named("cost")
    label = model.parameters()[0].label
    assert "cost" in drawn_text(loss)
    assert label in str(tg.explain(loss))


def test_the_language_model_continues_its_text():
    model, rng, text = LanguageModel(), np.random.default_rng(0), list(TOKENS[:3])
    train(model)
    while len(text) < len(TOKENS):
        text.append(rng.choice(4, p=model([text[-3:]]).softmax().data[0]))
    assert text == list(TOKENS)


def test_attention_does_not_see_the_future():
    out = Attention()(np.array([[0, 1, 2], [0, 1, 0]])).data
    close(out[0, :2], out[1, :2])
    assert not np.allclose(out[0, 2], out[1, 2])


def test_the_oscillator_is_a_sine():
    model = Oscillator()
    train(model)
    close(model.u(model.X).data, np.sin(model.X), atol=0.01)


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@pytest.mark.parametrize(
    "method, curvature",
    [
        ("BFGS", {}),
        ("trust-exact", {"hess": tg.hessian(rosenbrock)}),
        ("Newton-CG", {"hessp": tg.hvp(rosenbrock)}),
    ],
)
def test_scipy_minimizes_with_our_derivatives(method, curvature):
    minimize = pytest.importorskip("scipy.optimize").minimize
    found = minimize(rosenbrock, np.zeros(3), jac=tg.grad(rosenbrock), method=method, **curvature)
    close(found.x, np.ones(3), atol=1e-3)


def test_scipy_minimizes_over_the_input_of_a_model():
    minimize, net = pytest.importorskip("scipy.optimize").minimize, nn.MLP([2, 4, 1])
    with tg.no_grad():
        found = minimize(tg.value_and_grad(lambda x: (net(x)[0] - 0.1) ** 2), [0, 0], jac=True)
    close(net(found.x).data, [0.1], atol=1e-4)
