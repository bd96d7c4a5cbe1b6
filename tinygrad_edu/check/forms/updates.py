"""`gradcheck_step`: code that never returns a gradient, and only updates its weights."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tinygrad_edu.check.forms.functions import can_take, is_floats
from tinygrad_edu.check.forms.returned import name_of
from tinygrad_edu.check.line.trials import random_direction, typical_size
from tinygrad_edu.check.oracles.differences import EPS
from tinygrad_edu.check.recording.functions import Functions
from tinygrad_edu.check.recording.hooks import Hooks
from tinygrad_edu.check.recording.program import Draft
from tinygrad_edu.check.recording.recorder import Recorder
from tinygrad_edu.check.recording.steps import descendants, kind_of
from tinygrad_edu.check.scripts.weights import like_weights
from tinygrad_edu.check.subject import CannotTell, Point, Subject, attempt, replaced
from tinygrad_edu.check.verdict.checker import RTOL, SAMPLE_ABOVE, check_subject
from tinygrad_edu.check.verdict.report import Report
from tinygrad_edu.containers import Path, is_container
from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.phrases import listed
from tinygrad_edu.state.code import reachable
from tinygrad_edu.state.surroundings import LARGEST_COPY, Surroundings
from tinygrad_edu.state.walk import has_attributes, parts_of, put
from tinygrad_edu.tables import numbers
from tinygrad_edu.transforms import as_output

CALL = "gradcheck_step(net, lambda: net.loss(X, y), lambda: net.train(X, y))"


def gradcheck_step(
    model: Any,
    loss: Callable[[], Any],
    step: Callable[[], Any],
    *,
    rtol: float = RTOL,
    sample_above: int | None = SAMPLE_ABOVE,
) -> Report:
    """Check that `step()` moves the weights against the gradient of `loss()`, by one factor.

    `model` is any object, dict or list that holds the weights. It is put back as it was.

    >>> model = {"w": np.array([1.0, 2.0])}
    >>> def step():
    ...     model["w"] -= 0.1 * 2 * model["w"]
    >>> bool(check.gradcheck_step(model, lambda: np.sum(model["w"] ** 2), step))
    True
    """
    if not all(callable(f) and can_take(f, 0) for f in (loss, step)):
        raise TypeError(f"loss and step must be functions of no arguments, as in {CALL}.")
    model = model if _parts(model) else [model]
    weights = [np.size(_part_at(model, path)) for path in _float_paths(model, (), set())]
    state = Surroundings(reachable([model, loss, step]), max([LARGEST_COPY, *weights]))

    def check() -> Report:
        update = Update(model, loss, step, state)
        report = check_subject(update.subject, rtol, sample_above)
        report.source = f"your step, divided by a learning rate of {update.rate:.6g},"
        if report and update.doubtful:
            raise CannotTell(
                f"The step is right for {listed(update.subject.names)}, but leaves "
                f"{listed(update.doubtful)} alone, which may be weights or data. Give each weight "
                "an update, and keep data outside the model that you pass."
            )
        if update.data:
            report.notes.append(f"The step leaves {listed(update.data)} alone: that is data.")
        return report

    return state.around(check)


class Update:
    """A step, read as the gradient (before − after) / rate."""

    def __init__(
        self, model: Any, loss: Callable[[], Any], step: Callable[[], Any], state: Surroundings
    ) -> None:
        self.model, self.loss, self.step, self.state = model, loss, step, state
        self._at = functools.partial(_part_at, model)
        self._take_step()  # A weight that begins as `b = 0` is a float only afterwards.
        paths = dict.fromkeys(_float_paths(model, (), set()))
        state.restore()
        paths |= dict.fromkeys(_float_paths(model, (), set()))
        self.paths = list(filter(self._counts, paths))
        before = self._read()
        self._take_step()
        moved = [not np.array_equal(a, b) for a, b in zip(before, self._read(), strict=True)]
        state.restore()
        if not any(moved):
            raise ValueError(
                "step() changes no numbers in the model that loss() depends on. Pass the object, "
                f"dict or list that holds the weights, and a step that updates them: {CALL}."
            )
        stay = [p for p, has_moved in zip(self.paths, moved, strict=True) if not has_moved]
        beside = {p[:-1] for p in self.paths if p not in stay and isinstance(p[-1], int)}
        unknown = [p for p in stay if not (p[:-1] in beside or isinstance(self._at(p), Value))]
        biases, matrices = self._in_the_place_of_weights(unknown) if unknown else ([], [])
        left_out = [path for path in unknown if path not in biases]
        self.doubtful = [name_of(("", *path)) for path in matrices]
        self.data = [
            name_of(("", *p)) for p in left_out if np.ndim(self._at(p)) and p not in matrices
        ]
        self.paths = [path for path in self.paths if path not in left_out]

        inputs = list(map(self._at, self.paths))
        self.state = Surroundings(
            [x for x in state.reached if not any(x is v for v in inputs if isinstance(v, Value))]
        )
        names = [
            getattr(x, "label", "") or name_of(("model", *p))
            for x, p in zip(inputs, self.paths, strict=True)
        ]
        self.subject = Subject(self._loss_at, inputs, names, self._gradients, in_place=True)
        self.subject.words = "loss()"
        self.slopes: dict[bytes, list[tuple[int, int, float]]] = {}
        self.rate = 1.0
        self.subject.claims(self.subject.point)
        self.subject.rounding = [4 * EPS * np.abs(x) / self.rate for x in self.subject.point]

    def _read(self) -> Point:
        return [numbers(self._at(path)).astype(float) for path in self.paths]

    def _write(self, path: Path, new: Array) -> None:
        old = self._at(path)
        if isinstance(old, list):
            old[:] = new.tolist()
        elif isinstance(old, np.ndarray) and old.dtype == float:
            old[...] = new
        elif not isinstance(old, Value):  # A float32 array could not take our small steps.
            put(self._at(path[:-1]), path[-1], new.copy() if new.ndim else float(new))

    def _counts(self, path: Path) -> bool:
        """Whether the loss depends on it. It does not on a cache, a gradient or a learning rate."""
        if (old := attempt(self._at, path)) is None or not np.size(old):
            return False
        if isinstance(old, Value):
            return old.requires_grad and old.op is None
        x = numbers(old).astype(float)
        is_array = isinstance(old, np.ndarray) and old.dtype == float
        if not old.flags.writeable if is_array else isinstance(self._at(path[:-1]), tuple):
            return False
        losses = []
        for new in x, x + 0.1 * random_direction([x], [0])[0]:
            self._write(path, np.asarray(new))
            losses.append(numbers(as_output(self.loss())).copy())
            self.state.restore()
        return not np.array_equal(losses[0], losses[1])

    def _in_the_place_of_weights(self, paths: list[Path]) -> tuple[list[Path], list[Path]]:
        """Those that loss() adds as biases, and those that it multiplies by as a layer does."""
        program, hooks = Functions(self.state.reached), Hooks()
        tape = program.probe.recorder = Recorder(hooks.sites)
        given = {}
        rng = np.random.default_rng(0)
        for path, x in zip(self.paths, self._read(), strict=True):
            # The recording knows them by their numbers, so no two may be the same.
            self._write(path, x := np.asarray(x + 1e-9 * rng.uniform(size=x.shape)))
            given[tape.give(x).sources[0]] = path
        program.install(Draft({}), hooks)
        attempt(self.loss)
        self.state.restore_code()
        self.state.restore()
        weights = {step for step, path in given.items() if path not in paths}
        found = like_weights(set(tape.steps), descendants(weights, tape.steps), weights)
        kinds = {given.get(x.sources[0]): kind_of(step) for x, step in found}
        # Code that cannot be recorded could do anything with an array.
        kinds |= {p: "@" for s, p in given.items() if s.value.ndim and not program.functions}
        return [p for p in paths if kinds.get(p) == "+"], [p for p in paths if kinds.get(p) == "@"]

    def _take_step(self) -> None:
        self.loss()  # The step may read what the forward pass leaves behind.
        self.step()

    def _loss_at(self, *point: Any) -> Any:
        self.state.restore()
        for path, x in zip(self.paths, point, strict=True):
            self._write(path, numbers(x))
        return self.loss()

    def _gradients(self, *point: Any) -> Point:
        before = [numbers(x) for x in point]
        self._loss_at(*before)
        self.state.rewind()
        self.step()
        after = self.subject.stepped = self._read()
        changes = [a - b if a.shape == b.shape else b for a, b in zip(before, after, strict=True)]
        self.rate = self._rate(before, changes)
        return [np.asarray(change / self.rate) for change in changes]

    def _rate(self, point: Point, changes: Point) -> float:
        """The learning rate that fits the most weights. It is positive, so a step uphill fails."""
        key = b"".join(x.tobytes() for x in point)
        if key not in self.slopes:
            self.slopes[key] = list(self._some_slopes(point, changes))
        ratios = [abs(changes[k].flat[i] / slope) for k, i, slope in self.slopes[key]]
        ratios = [float(ratio) for ratio in ratios if 0 < ratio < np.inf] or [1.0]
        votes = Counter(f"{ratio:.4g}" for ratio in ratios)
        # Of equally common ones, a round number is the likelier to be meant.
        best = max(votes, key=lambda text: (votes[text] > 1, -len(text.strip("0.")), votes[text]))
        rate = float(np.median([ratio for ratio in ratios if f"{ratio:.4g}" == best]))
        return float(best) if abs(rate / float(best) - 1) < 1e-6 else rate

    def _some_slopes(self, point: Point, changes: Point) -> Iterator[tuple[int, int, float]]:
        """The true slopes at the entries of each weight that the step moves most."""
        for k, (x, change) in enumerate(zip(point, changes, strict=True)):
            step = 1e-6 * typical_size(x)
            for i in np.argsort(-np.abs(change), axis=None)[: 4 * (change.shape == x.shape)]:
                nudge = step * (np.arange(x.size) == i).reshape(x.shape)
                ahead, back = (
                    self.subject(replaced(point, k, np.asarray(x + h))) for h in (nudge, -nudge)
                )
                if slope := float(np.sum(ahead - back) / (2 * step)):
                    yield k, int(i), slope


def _part_at(model: Any, path: Path) -> Any:
    """What the model holds there now. A step may have put a new array in place of the old one."""
    for key in path:
        model = getattr(model, key) if has_attributes(model) else model[key]
    return model


def _parts(thing: Any) -> list[tuple[Any, Any]]:
    is_leaf = isinstance(thing, Value) or (not is_container(thing) and not has_attributes(thing))
    if isinstance(thing, list) and thing and isinstance(thing[0], list):
        is_leaf = False  # Rows of plain numbers need not be equally long.
    return [] if is_leaf else [(k, x) for k, x in parts_of(thing) if not str(k).startswith("__")]


def _float_paths(thing: Any, path: Path, seen: set[int]) -> Iterator[Path]:
    """The way to each float array, Value, float or list of floats, but only one way to each."""
    if id(thing) in seen:
        return
    seen |= set() if isinstance(thing, float) else {id(thing)}
    if parts := _parts(thing):
        for key, part in parts:
            yield from _float_paths(part, (*path, key), seen)
    elif (
        isinstance(thing, Value | np.ndarray | np.floating | float | list)
        and is_floats(thing)
        and np.size(thing)
    ):
        yield path
