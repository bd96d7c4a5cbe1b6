"""A filled-in starter file. Some solutions have keyword parameters for planting a mistake."""

import numpy as np

import tinygrad_edu as tg


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def chain_rule(x):
    u = 3 * x + 1
    return 2 * np.sin(u) * np.cos(u) * 3


def neuron(w, b, x, y):
    a = np.exp(w * x + b)
    return (a - y) * a * x, (a - y) * a, (a - y) * a * w


def used_twice(x, y):
    return np.sin(x) + (x + y) * np.cos(x), np.sin(x)


def backward_order(parents):
    order = []

    def visit(node):
        if node not in order:
            for parent in parents[node]:
                visit(parent)
            order.append(node)

    visit("L")
    return order[::-1]


def sign_slope(z):
    return np.zeros_like(z)


def relu_slope(z):
    return z > 0


def leaky_relu_slope(z, alpha):
    return np.where(z > 0, 1, alpha)


def sigmoid_slope(z):
    return sigmoid(z) * (1 - sigmoid(z))


def tanh_slope(z):
    return 1 - np.tanh(z) ** 2


def central_differences(f, x, h):
    return [(f(x + step) - f(x - step)) / (2 * h) for step in h * np.eye(len(x))]


def output_delta(z, y):
    return (sigmoid(z) - y) * sigmoid_slope(z)


def hidden_delta(z, W_next, delta_next):
    return (W_next.T @ delta_next) * tanh_slope(z)


def layer_gradients(W, b, a, delta):
    return np.outer(delta, a), delta


def bug_weight_gradient(W, a, delta):
    return np.outer(delta, a)


def bug_two_conventions(W, a, delta):
    return np.array([[delta[j] * a[i] for i in range(len(a))] for j in range(len(delta))])


def bug_layer_shape(a, W, delta):
    return W.T @ delta


def bug_hidden_weights(W, x, W_next, delta_next):
    return np.outer(hidden_delta(W @ x, W_next, delta_next), x)


def broadcasting(scale, shift, X, delta):
    return (delta * X).sum(axis=0), delta.sum(axis=0)


def batch_layer(W, b, X, Y):
    delta = output_delta(X @ W.T + b, Y) / len(X)
    return delta.T @ X, delta.sum(axis=0)


def softmax_cross_entropy(Z, y):
    P = np.exp(Z) / np.exp(Z).sum(axis=1, keepdims=True)
    P[np.arange(len(Z)), y] -= 1
    return P / len(Z)


def weight_penalty(w, b, X, y, lam):
    delta = 2 * (X @ w + b - y) / len(X)
    return X.T @ delta + 2 * lam * w, delta.sum()


def two_layers(W1, b1, W2, b2, x, y, slope=tanh_slope, back=np.transpose):
    z1 = W1 @ x + b1
    delta2 = output_delta(W2 @ np.tanh(z1) + b2, y)
    delta1 = (back(W2) @ delta2) * slope(z1)
    return np.outer(delta1, x), delta1, np.outer(delta2, np.tanh(z1)), delta2


def backward_pass(parameters, x, y, slope=lambda a: a * (1 - a), back=np.transpose):
    layers, outputs = list(zip(parameters[::2], parameters[1::2], strict=True)), [x]
    for W, b in layers:
        outputs.append(sigmoid(W @ outputs[-1] + b))
    da, gradients = outputs[-1] - y, []
    for W, _ in reversed(layers):
        delta = da * slope(outputs.pop())
        gradients = [np.outer(delta, outputs[-1]), delta, *gradients]
        da = back(W) @ delta
    return gradients


def shared_weights(W, X, y, steps=None, back=np.transpose):
    states = [np.zeros(len(y))]
    for x in X:
        states.append(np.tanh(W @ states[-1] + x))
    dh, dW = states[-1] - y, 0
    for _ in X[:steps]:
        delta = dh * (1 - states.pop() ** 2)
        dW, dh = dW + np.outer(delta, states[-1]), back(W) @ delta
    return dW


def own_primitive():
    return tg.Op(
        "hypot",
        np.hypot,
        lambda grad, out, a, b: grad * a / out,
        lambda grad, out, a, b: grad * b / out,
    )


def bug_descent_lemma(loss, g, eta):
    return loss - eta / 2 * (g @ g)


def line_search_step(w, g, H):
    return w - (g @ g) / (g @ H @ g) * g


def newton_step(w, g, H):
    return w - np.linalg.inv(H) @ g


def bug_damped_newton(w, g, H, damping):
    return newton_step(w, g, H + damping * np.eye(len(w)))


def layer_backward(dout, cache, slope=lambda out: 1 - out**2, back=np.transpose):
    x, W, _, out = cache
    dz = dout * slope(out)
    return dz @ back(W), x.T @ dz, dz.sum(axis=0)


def batch_norm_steps(dout, x, gamma, eps, power=3):
    centred = x - x.mean(axis=0)
    spread = np.sqrt(x.var(axis=0) + eps)
    dxhat = dout * gamma
    dvar = (dxhat * centred).sum(axis=0) * -0.5 / spread**power
    dcentred = dxhat / spread + dvar * 2 * centred / len(x)
    dmean = -dcentred.sum(axis=0)
    return dxhat, dvar, dcentred, dmean, dcentred + dmean / len(x)


def batch_norm_backward(dout, x, gamma, beta, eps, through_variance=1):
    spread = np.sqrt(x.var(axis=0) + eps)
    xhat, g = (x - x.mean(axis=0)) / spread, dout * gamma
    dx = (g - g.mean(axis=0) - through_variance * xhat * (g * xhat).mean(axis=0)) / spread
    return dx, (dout * xhat).sum(axis=0), dout.sum(axis=0)


def convolution(dout, x, K):
    (a, b), dx, dK = K.shape, np.zeros_like(x), np.zeros_like(K)
    for i, j in np.ndindex(dout.shape):
        dK += dout[i, j] * x[i : i + a, j : j + b]
        dx[i : i + a, j : j + b] += dout[i, j] * K
    return dx, dK


def max_pooling(dout, x, s, keep=1):
    dx = np.zeros_like(x)
    for i, j in np.ndindex(dout.shape):
        window = np.s_[s * i : s * i + 2, s * j : s * j + 2]
        dx[window] = keep * dx[window] + dout[i, j] * (x[window] == x[window].max())
    return dx


def own_engine(keep=1, walk=reversed):
    class Scalar:
        def __init__(self, data, parents=()):
            self.data, self.grad, self.parents = data, 0.0, parents

        def __add__(self, other):
            return Scalar(self.data + other.data, [(self, 1.0), (other, 1.0)])

        def __mul__(self, other):
            return Scalar(self.data * other.data, [(self, other.data), (other, self.data)])

        def tanh(self):
            return Scalar(np.tanh(self.data), [(self, 1 - np.tanh(self.data) ** 2)])

        def backward(self):
            order = []

            def visit(node):
                if node not in order:
                    for parent, _ in node.parents:
                        visit(parent)
                    order.append(node)

            visit(self)
            self.grad = 1.0
            for node in walk(order):
                for parent, slope in node.parents:
                    parent.grad = keep * parent.grad + slope * node.grad

    return Scalar


def unrolled_steps(W, h0, x1, x2, y, back=np.transpose, first_use=1):
    h1 = np.tanh(W @ h0 + x1)
    h2 = np.tanh(W @ h1 + x2)
    dh2 = h2 - y
    dz2 = dh2 * (1 - h2**2)
    dh1 = back(W) @ dz2
    dz1 = dh1 * (1 - h1**2)
    return dh2, dz2, dh1, dz1, np.outer(dz2, h1) + first_use * np.outer(dz1, h0)


def through_time(W, U, X, Y, from_later=1, back=np.transpose):
    H = [np.zeros(len(W))]
    for x in X:
        H.append(np.tanh(W @ H[-1] + U @ x))
    dA, delta = np.zeros(Y.shape), np.zeros(len(W))
    for t in reversed(range(len(X))):
        dA[t] = delta = (H[t + 1] - Y[t] + from_later * back(W) @ delta) * (1 - H[t + 1] ** 2)
    return dA, dA.T @ X, dA.T @ np.array(H[:-1])


def attention_steps(dout, Q, K, V, mask=1, row_sum=1):
    root = np.sqrt(Q.shape[1])
    E = np.exp(Q @ K.T / root) * mask
    P = E / E.sum(axis=1, keepdims=True)
    dP = dout @ V.T
    dS = P * (dP - row_sum * (P * dP).sum(axis=1, keepdims=True))
    return P.T @ dout, dP, dS, dS @ K / root, dS.T @ Q / root


def causal_attention(dout, X, Wq, Wk, Wv, mask=np.tri, through_keys=1):
    dV, _, dS, dQ, dK = attention_steps(dout, X @ Wq, X @ Wk, X @ Wv, mask(len(X)))
    return dS, dQ, dK, dV, X.T @ dQ, dQ @ Wq.T + through_keys * dK @ Wk.T + dV @ Wv.T
