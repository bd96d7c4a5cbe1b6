"""Two copies of one problem: one trained by a compiled step, and one by hand."""

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import Value, optim


class Twins:
    """`build()` gives the Values to compare and the loss function. It is called twice."""

    def __init__(self, build, optimizer=lambda values: optim.SGD(values, 0.05), tolerance=1e-9):
        (self.ours, loss_fn), (self.theirs, self.loss_fn) = build(), build()
        self.optimizers = optimizer(self.ours), optimizer(self.theirs)
        self.step, self.tolerance = tg.compile_step(loss_fn, self.optimizers[0]), tolerance

    @classmethod
    def of(cls, f, *arrays, **options):
        """For `f(*weights, *batch)`."""

        def build():
            weights = [Value(x) for x in arrays]
            return weights, lambda *batch: f(*weights, *batch)

        return cls(build, **options)

    def eager(self, *batch):
        self.optimizers[1].zero_grad()
        loss = self.loss_fn(*batch)
        loss.backward()
        self.optimizers[1].step()
        return loss.item()

    def run(self, *batches):
        """Take a step on each batch, or three on none, and compare. Return how many were native."""
        before = self.step.native_steps
        for batch in batches or [()] * 3:
            self.same(self.step(*batch), self.eager(*batch))
        for a, b in zip(self.ours, self.theirs, strict=True):
            assert (a.dtype, type(a.data), type(a)) == (b.dtype, type(b.data), type(b))
            self.same(a.data, b.data)
            self.same(a.grad, b.grad)
        return self.step.native_steps - before

    def same(self, got, want):
        size = np.abs(np.asarray(want)[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(got, want, self.tolerance, self.tolerance * max(size, 1e-3))
